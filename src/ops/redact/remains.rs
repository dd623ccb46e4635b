//! Finding where a redacted text still is, outside the board.

use serde::Serialize;

use crate::error::Result;
use crate::git::sha;
use crate::model::Sha;
use crate::model::secrets::Masker;
use crate::model::text::some_of;
use crate::project::Project;

/// The places that a redaction does not reach.
#[derive(Debug, Default, Serialize)]
pub struct Remains {
    /// Remotes and addresses that have had the board, and do not have the redaction.
    pub boards: Vec<String>,
    /// Commits that have the text in their message.
    pub commits: Vec<Sha>,
    /// Files of the trunk.
    pub files: Vec<String>,
    /// Refs that have it in their name, where it is blanked here.
    pub refs: Vec<String>,
}

impl Remains {
    pub(super) fn add_mentions(&mut self, project: &Project, texts: &[String]) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        let repo = &project.repo;
        let masker = Masker::only(texts.iter().map(|text| text.clone().into_bytes()));
        for (name, _) in repo.list_refs("refs/")? {
            if masker.mask(name.as_bytes()).is_some() {
                self.refs.push(masker.mask_str(&name));
            }
        }
        let of_this_board = format!("refs/board*/{}", project.local.name());
        self.commits =
            repo.commits_that_mention(texts, &of_this_board)?.into_iter().map(sha).collect();
        let Some(trunk) = project.trunk_tip()? else { return Ok(()) };
        for text in texts {
            let files = repo.files_that_mention(text, trunk)?;
            self.files.extend(files.iter().map(|file| masker.mask_str(file)));
        }
        self.files.sort();
        self.files.dedup();
        Ok(())
    }

    /// A phrase for each kind of place in this repository that has the text.
    pub fn places(&self) -> Vec<String> {
        let commits: Vec<_> = self.commits.iter().map(|commit| commit.short().to_owned()).collect();
        let kinds = [
            ("the message of commit", &commits),
            ("the trunk's", &self.files),
            ("the name of", &self.refs),
        ];
        let found = kinds.iter().filter(|(_, places)| !places.is_empty());
        found.map(|(kind, places)| format!("{kind} {}", some_of(*places))).collect()
    }
}
