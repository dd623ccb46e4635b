//! `setup AGENT`: the agent's module says what goes in which file.

use super::programs::Name;
use crate::error::{Code, Error, Result};
use crate::ops::agents::{self, SettingsFile};

/// Puts our entries in the project's settings, or takes them out. With `for_user`, it is our hooks
/// alone, in the user's own settings.
pub fn setup(name: Name, for_user: bool, remove: bool) -> Result<Vec<SettingsFile>> {
    let program = name.program();
    if !for_user {
        return agents::setup_project(&program.project_settings(), remove);
    }
    let (folder, settings) = program.user_settings().ok_or_else(|| {
        Error::new(Code::Usage, format!("--user is for claude and gemini, not for {name}"))
            .hint(format!("run `git board setup {name}`"))
    })?;
    agents::setup_user(&folder, &settings, remove)
}

/// What the user must still do for the agent to read the project's settings.
pub fn next_steps(name: Name) -> &'static str {
    name.program().next_steps()
}
