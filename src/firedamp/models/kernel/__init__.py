"""The kernel machine: two LS-SVMs with a learned scale for each column."""
