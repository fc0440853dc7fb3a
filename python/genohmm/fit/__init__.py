"""The EM and Gibbs drivers."""
