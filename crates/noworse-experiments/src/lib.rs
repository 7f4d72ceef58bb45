//! The experiments of the two papers behind noworse.
