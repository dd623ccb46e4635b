//! Removing a secret that slipped through.

use serde::Serialize;

use super::{Board, sync};
use crate::error::{Code, Error, Result};
use crate::git::{Network, Pushed};
use crate::observe::Depth;
use crate::store::Redaction;
use crate::sync::Link;

/// A shorter text would blank parts of ordinary words.
const SHORTEST: usize = 4;
const TRIES: usize = 5;

#[derive(Debug, Serialize)]
pub struct Redacted {
    /// How many events had something blanked.
    pub events: usize,
    /// The remote that has the new epoch too.
    pub remote: Option<String>,
}

pub fn redact(board: &mut Board, text: Option<&str>, events: &[String]) -> Result<Redacted> {
    let text = text.map(|text| text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"));
    if text.as_ref().is_some_and(|text| text.len() < SHORTEST) {
        return Err(Error::new(
            Code::InvalidInput,
            format!("the text to redact is shorter than {SHORTEST} bytes"),
        )
        .hint("give more of it, or blank its whole event with --event"));
    }
    let may_be_on_remote = |link: &Link| {
        link.is_shared(&board.project.repo)
            || board.project.repo.read_ref(&link.tracking).is_ok_and(|tip| tip.is_some())
    };
    let link = board.link()?.filter(may_be_on_remote);
    let missing = |board: &Board| {
        let error = Error::new(Code::InvalidInput, "no text or output on the board holds that");
        board
            .absence()
            .unwrap_or(error.hint("the match is exact, in case too; nothing has changed"))
    };
    for attempt in 1..=TRIES {
        if let Some(link) = &link {
            let pulled = sync::pull(board, link, Network::Attended)?;
            board.report_changes(&pulled.joined);
        }
        let events =
            events.iter().map(|event| Ok(board.event(event)?.event.id)).collect::<Result<_>>()?;
        let redaction = Redaction {
            texts: text.iter().map(|text| text.clone().into_bytes()).collect(),
            events,
        };
        let author = board.project.observer()?;
        let tip = board.store.tip()?.ok_or_else(|| missing(board))?;
        let (rewritten, events) = board.store.redacted(&author, tip, &redaction)?;
        if events == 0 {
            return Err(missing(board));
        }
        let Some(link) = &link else {
            board.store.join(&author, rewritten, None)?;
            return Ok(Redacted { events, remote: None });
        };
        // The remote goes first, so that a failure leaves every clone in one epoch.
        let Link { remote, target, .. } = link;
        match board.syncer(link).push_redaction(rewritten)? {
            Pushed::LostRace(None) => continue,
            Pushed::LostRace(Some(_)) if attempt < TRIES => continue,
            Pushed::LostRace(Some(refusal)) | Pushed::Refused(refusal) => {
                let message = refusal.describe(remote, "the redaction");
                return Err(Error::new(Code::Remote, message).hint(format!(
                    "nothing has changed; allow one forced push to {target}, and try again"
                )));
            }
            Pushed::Accepted => sync::exchange(board, link, Network::Attended, Depth::CatchUp)?,
        };
        return Ok(Redacted { events, remote: Some(link.remote.clone()) });
    }
    Err(Error::new(Code::Busy, "the remote's board keeps moving")
        .hint("nothing was redacted; try again"))
}
