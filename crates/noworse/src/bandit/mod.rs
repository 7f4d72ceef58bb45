//! Learners that see loss values alone.
