//! What a remote's fetch refspecs do to this clone's refs.

use super::Repo;

/// What the `*` of a refspec's side stands for in `name`, if that side matches it.
fn wildcard<'a>(side: &str, name: &'a str) -> Option<&'a str> {
    match side.split_once('*') {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None => (side == name).then_some(""),
    }
}

impl Repo {
    /// The remote's ref that a plain `git fetch` writes to this clone's ref `name`, if any.
    pub fn fetched_into(&self, remote: &str, name: &str) -> Option<String> {
        self.config_all(&format!("remote.{remote}.fetch")).iter().find_map(|refspec| {
            let (source, destination) = refspec.trim_start_matches('+').split_once(':')?;
            Some(source.replace('*', wildcard(destination, name)?))
        })
    }
}
