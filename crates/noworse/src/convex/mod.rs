//! Online convex optimisation with conservative wrappers.
