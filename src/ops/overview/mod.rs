//! The whole board at a glance, for the views.
