//! The store and the life of an approval.
