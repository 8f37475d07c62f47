"""The clusters that tests run on, and the administrator who sets things up in them."""
