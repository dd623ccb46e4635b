//! Finding secrets in text, so that they are never stored.
//!
//! A secret is known by the environment variable that holds it, by its [shape](shapes), or by the
//! [name before it](settings). How sure that has to be depends on the [`TextKind`].

mod arguments;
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
