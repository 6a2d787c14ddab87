"""What the virtual sandbox adds to CPython, inside the guest. `boot` is where the host enters."""
