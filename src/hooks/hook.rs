//! The git hooks that we install, and the text of each.
//!
//! A script in `git-hooks` has a shebang, a comment, the one line that calls us, and then any lines
//! that stand in for the hook of Git LFS.

use std::path::Path;

use bstr::ByteSlice;

use crate::model::text::words;

words! {
    /// The git hooks that we install. `pre-push` shares the board, and the others audit at once.
    Hook {
        PostCheckout = "post-checkout",
        PostCommit = "post-commit",
        PostMerge = "post-merge",
        PostRewrite = "post-rewrite",
        PrePush = "pre-push",
    }
}

impl Hook {
    /// The whole file, for where there is no other hook.
    pub(super) fn script(self) -> &'static str {
        match self {
            Self::PostCheckout => include_str!("../../git-hooks/post-checkout"),
            Self::PostCommit => include_str!("../../git-hooks/post-commit"),
            Self::PostMerge => include_str!("../../git-hooks/post-merge"),
            Self::PostRewrite => include_str!("../../git-hooks/post-rewrite"),
            Self::PrePush => include_str!("../../git-hooks/pre-push"),
        }
    }

    fn part(self, number: usize) -> &'static str {
        self.script().splitn(4, '\n').nth(number).unwrap_or_default()
    }

    fn comment(self) -> &'static str {
        self.part(1)
    }

    /// The line that does the work.
    pub(super) fn line(self) -> &'static str {
        self.part(2)
    }

    fn lfs_lines(self) -> &'static str {
        self.part(3)
    }

    /// The script without the lines for Git LFS.
    pub(super) fn script_without_lfs(self) -> &'static str {
        self.script().strip_suffix(self.lfs_lines()).unwrap_or_default()
    }

    pub(super) fn is_called_by(self, path: &Path) -> bool {
        std::fs::read(path).is_ok_and(|text| text.contains_str(format!("git-hook {self}")))
    }

    /// Whether a file began as our script, and not as somebody's hook to which our line was added.
    pub(super) fn began(self, text: &[u8]) -> bool {
        text.lines().nth(1) == Some(self.comment().as_bytes())
    }

    /// A hook's text without what this version or an earlier one put there.
    pub(super) fn removed_from(self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        if !self.lfs_lines().is_empty() {
            text = text.replace(self.lfs_lines(), "");
        }
        let is_ours = |line: &[u8]| {
            let is_call =
                line.starts_with(b"if command -v git-board ") && line.ends_with(b" # git board\n");
            is_call || line.strip_suffix(b"\n") == Some(self.comment().as_bytes())
        };
        text.lines_with_terminator().filter(|line| !is_ours(line)).flatten().copied().collect()
    }
}
