"""The two demonstrations, and the simulator behind one of them."""
