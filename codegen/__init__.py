"""Everything in integers: scaling, kernels, rendering, verification and profiling."""
