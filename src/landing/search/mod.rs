//! The search for one piece of work: walk the trunk forward, and see it arrive, leave and return.
//!
//! The search visits only the steps that touch the work's files. At each it asks whether the work
//! arrived, or, once it has, whether it was removed. There are four ways to see it arrive, cheapest
//! first:
//!
//! - *Ancestry*: the head is in the trunk's history, and no merge on the way dropped its change.
//! - *Rebase*: each of its commits has a copy on the trunk, with the same fingerprint.
//! - *Squash*: one trunk commit has the fingerprint of the whole change.
//! - *Replay*: merging the head would add nothing to this step, and would to the one before.
//!
//! # An example
//!
//! A branch forks from A. Its commit `p` edits `app`, and its commit `q` adds `notes`.
//!
//! ```text
//!   p───q
//!  ╱
//! A───B───C───D───E───F───G
//! ```
//!
//! | Step | What it does | What the search makes of it |
//! |---|---|---|
//! | B | Edits `lib` | It is never visited. |
//! | C | Edits the line above ours in `app` | No fingerprint is equal, and `notes` is as before. |
//! | D | Squashes the branch | The fingerprint differs, since C changed our context. But both files are now present, so the work has landed by replay. |
//! | E | Edits our line in `app` | `app` is neither present nor absent. Nothing changes. |
//! | F | Deletes `notes` | `notes` is absent, and `app` is not. Nothing changes. |
//! | G | Puts our line back as it was | Both files are absent, so G removed the work. |
//!
//! If the lines turn up in another file, G moved the work. If G says that it is a revert, or comes
//! within seven days of D, the work is reverted. Otherwise it was outlived: the answer is "landed
//! with D, and removed by G".
//!
//! # Missing objects
//!
//! A comparison that needs an object which the clone lacks counts as "no", and the search goes on.
//! It notes that it may have missed something, and `answer` decides whether that matters.
//!
//! # Modules
//!
//! Each uses only those in the rows below its own:
//!
//! | Modules | Subject |
//! |---|---|
//! | `walk` | The search from start to end |
//! | `merges`, `answer` | Work that is complete on a side branch; the result |
//! | `visit` | One step |
//! | `arrival`, `removal` | Did the work come with this step? Did it go? |
//! | `piecemeal`, `survival`, `declaration`, `copied` | The checks that those rest on |
//! | `state` | What the search knows so far |

mod answer;
mod arrival;
mod copied;
mod declaration;
mod merges;
mod piecemeal;
mod removal;
mod state;
mod survival;
mod visit;
mod walk;

pub use answer::incomplete;
pub use walk::find_landing;
