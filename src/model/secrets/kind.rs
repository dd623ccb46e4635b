//! How readily a text is masked.

/// The kind of text that is searched for secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextKind {
    /// What people write. A wrong mask destroys their words, so a value must look like a secret.
    Prose,
    /// What programs print, and command lines. Whatever stands in a secret's place is masked.
    Output,
}
