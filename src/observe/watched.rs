//! A branch on which an audit looks for work: the trunk, or one that cards are aimed at.

use crate::error::Result;
use crate::git::sha;
use crate::project::{Project, Trunk};
use crate::store::local::{AuditCursor, LocalFile};

pub struct Watched {
    pub branch: Trunk,
    /// The name by which cards are aimed at it. None for the trunk.
    target: Option<String>,
    /// Where it is now, and where it was at the last audit.
    pub cursor: AuditCursor,
    pub last: Option<AuditCursor>,
    pub has_moved: bool,
}

fn cursor_file<'a>(project: &'a Project, target: Option<&str>) -> LocalFile<'a, AuditCursor> {
    target.map_or_else(|| project.local.audit_cursor(), |name| project.local.target_cursor(name))
}

impl Watched {
    /// None if this clone lacks the branch.
    pub fn new(project: &Project, target: Option<&str>) -> Result<Option<Self>> {
        let branch = project.target(target)?;
        let Some(tip) = branch.tip else { return Ok(None) };
        let cuts = project.repo.cuts()?.into_iter().map(sha).collect();
        let cursor = AuditCursor { trunk: branch.ref_name(), tip: sha(tip), cuts };
        let last = cursor_file(project, target).load();
        // Every audit leaves a file of flags. If that is gone, all unfinished work is examined again.
        let has_moved = last.as_ref() != Some(&cursor) || !project.local.has_flags();
        Ok(Some(Self { branch, target: target.map(str::to_owned), cursor, last, has_moved }))
    }

    pub fn is_trunk(&self) -> bool {
        self.target.is_none()
    }

    /// Whether work with this target must land here.
    pub fn is_for(&self, target: Option<&str>) -> bool {
        target.map_or(self.is_trunk(), |name| name == self.branch.branch)
    }

    pub fn save_cursor(&self, project: &Project) -> Result<()> {
        if self.last.as_ref() == Some(&self.cursor) {
            return Ok(());
        }
        cursor_file(project, self.target.as_deref()).save(&self.cursor)
    }
}

/// Whether this clone has the trunk or the target, and its audits have examined that up to its tip.
pub fn is_audited(project: &Project, target: Option<&str>) -> Result<bool> {
    if project.trunk()?.is_none() {
        return Ok(true);
    }
    Ok(Watched::new(project, target)?.map_or(target.is_none(), |watched| !watched.has_moved))
}
