//! What a caller can ask of the observer.

/// How much an audit looks at.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Depth {
    /// What has changed since last time, as any command does.
    #[default]
    CatchUp,
    /// Also what an earlier audit put off or could not tell.
    Asked,
    /// Also every confirmation in force.
    Verify,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub depth: Depth,
    /// The trunk was fetched no earlier than the board, so no observer has seen a later one.
    pub fresh: bool,
    /// Ask the forge about what history does not settle.
    pub forge: bool,
}

impl Options {
    /// Whether somebody asked for this audit, and so will wait for a thorough one.
    pub(super) fn is_asked(self) -> bool {
        self.depth > Depth::CatchUp
    }
}
