//! Signing a copy of a commit, through the user's `git` and so with their key.

use gix::objs::Kind;

use super::remote::quote;
use super::{Network, Oid, Repo};
use crate::error::{Code, Context, Error, Result};

impl Repo {
    /// Whether a commit carries a signature. It is not verified.
    pub fn is_signed(&self, id: Oid) -> Result<bool> {
        let mut buffer = Vec::new();
        let lines = self.read(id, Kind::Commit, &mut buffer)?.split(|&byte| byte == b'\n');
        Ok(lines.take_while(|line| !line.is_empty()).any(|line| line.starts_with(b"gpgsig")))
    }

    /// Makes a signed commit with the tree, author and message of `id`. The user is its committer,
    /// since that is whose key servers expect.
    pub fn signed_copy(&self, id: Oid, parents: &[Oid], network: Network) -> Result<Oid> {
        let (_, message) = self.parents_and_message(id)?;
        let copy = self.sign(id, parents, &message, "UTF-8", network)?;
        if self.parents_and_message(copy)?.1 == message {
            return Ok(copy);
        }
        // Git rewrites characters that it does not allow in UTF-8, such as U+FFFF. Under any other
        // encoding it leaves the bytes alone.
        self.sign(id, parents, &message, "ISO-8859-1", network)
    }

    fn sign(
        &self,
        id: Oid,
        parents: &[Oid],
        message: &[u8],
        encoding: &str,
        network: Network,
    ) -> Result<Oid> {
        let mut command = self.git_as_user("git board");
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let original = gix::objs::CommitRef::from_bytes(bytes, id.kind())
            .cannot(format_args!("read commit {id}"))?;
        // Git refuses a name that is all punctuation.
        if let Ok(author) = original.author()
            && author.name.to_string().contains(char::is_alphanumeric)
        {
            command.env("GIT_AUTHOR_NAME", author.name.to_string());
            command.env("GIT_AUTHOR_EMAIL", author.email.to_string());
            command.env("GIT_AUTHOR_DATE", format!("@{} +0000", author.seconds()));
        }
        command.args(["-c", "core.fsync=loose-object", "-c"]);
        command.arg(format!("i18n.commitEncoding={encoding}"));
        command.args(["commit-tree", "-S"]).arg(original.tree().to_string());
        for parent in parents {
            command.arg("-p").arg(parent.to_string());
        }
        command.stdin(self.input_file(message)?);
        let deadline = network.restrain(&mut command);
        let reply = self.capture(&mut command, deadline)?;
        let reply = reply.ok_or_else(|| cannot_sign("the signer did not answer in time"))?;
        reply.stdout.trim().parse().map_err(|_| cannot_sign(&quote(reply.stderr.lines())))
    }
}

fn cannot_sign(cause: &str) -> Error {
    Error::new(Code::Git, format!("cannot sign the board's commits: {cause}")).hint(
        "nothing is lost; `git board sync` lets the signer prompt, \
         and `git config board.gpgSign false` sends the board unsigned",
    )
}
