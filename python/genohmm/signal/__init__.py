"""What methods share: features, backgrounds and regions."""
