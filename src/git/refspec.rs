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
        self.sources_of(remote, name).into_iter().next()
    }

    /// Whether a refspec fills this clone's ref `name` from what is no branch, as a pull request's ref.
    pub fn tracks_no_branch(&self, remote: &str, name: &str) -> bool {
        let is_no_branch =
            |source: &String| source.starts_with("refs/") && !source.starts_with("refs/heads/");
        self.sources_of(remote, name).iter().any(is_no_branch)
    }

    /// What each refspec that may write to `name` would fetch there.
    fn sources_of(&self, remote: &str, name: &str) -> Vec<String> {
        let source = |refspec: &String| {
            let (source, destination) = refspec.trim_start_matches('+').split_once(':')?;
            Some(source.replace('*', wildcard(destination, name)?))
        };
        self.config_all(&format!("remote.{remote}.fetch")).iter().filter_map(source).collect()
    }
}
