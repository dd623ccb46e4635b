//! Finding secrets in text, so that they are never stored.
//!
//! A secret is known by the environment variable that holds it, by its [shape](shapes), by the
//! [name before it](settings), or by the [program that takes it](commands). How sure that has to be
//! depends on the [`TextKind`].

mod arguments;
mod commands;
mod generated;
mod kind;
mod masker;
mod names;
mod settings;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

pub use arguments::mask_arguments;
pub use kind::TextKind;
pub use masker::{Masked, Masker};
