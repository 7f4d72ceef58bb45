//! The noworse HTTP service and its durable store.
