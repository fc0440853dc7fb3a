"""What each state emits. Every parameter has the states on axis 0."""
