use super::One;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::{count, some_of};
use crate::model::{Closing, State};
use crate::ops::done::{Options, Submitted, close, done};
use crate::render;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one held here]
    id: Option<String>,
    /// Name the card's commits, where its branch does not: a commit or a range A..B; may be repeated
    #[arg(long, value_name = "REV")]
    commit: Vec<String>,
    /// Link a pull request, which is otherwise found by its branch
    #[arg(long, value_name = "NUMBER|URL", value_parser = pull_request)]
    pr: Option<u64>,
    /// Close the card on your word, with no proof and no landing; it will never count as done
    #[arg(long, value_name = "REASON", conflicts_with_all = ["commit", "pr", "no_code"])]
    force: Option<String>,
    /// Close a card that needed no change to the code
    #[arg(long, value_name = "REASON", conflicts_with_all = ["commit", "pr"])]
    no_code: Option<String>,
}

fn pull_request(value: &str) -> Result<u64, &'static str> {
    let in_url = ["/pull/", "/merge_requests/"].iter().find_map(|marker| value.rsplit_once(marker));
    let number = in_url.map_or(Some(value.trim_start_matches(['#', '!'])), |(_, rest)| {
        rest.split(['/', '?', '#']).next()
    });
    let number = number.and_then(|number| number.parse::<i32>().ok()).filter(|&number| number > 0);
    number.map(|number| number as u64).ok_or("expected a pull request's number or URL")
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let id = args.id.as_deref();
    if let Some((how, reason)) = args
        .force
        .map(|why| (Closing::Force, why))
        .or(args.no_code.map(|why| (Closing::NoCode, why)))
    {
        let card = ui.with_board(|board| close(board, id, how, &reason))?;
        return super::changed(ui, "Closed", &card);
    }
    let options = Options { commits: args.commit, pr: args.pr };
    let Submitted { card, trunk, unpushed, lacks, to_push } =
        ui.with_board(|board| done(board, id, &options, Ui::echo(false)))?;
    ui.result(&One { card: &card }, |ui| {
        let Some(submission) = card.submission.as_ref().filter(|_| card.state != State::Done)
        else {
            return ui.print(render::did("Done", &card));
        };
        let passed = submission
            .proof
            .as_ref()
            .map_or(String::new(), |proof| format!(", passed {}", some_of(proof.gates.keys())));
        let work = format!(": {} at ", count(submission.commits, "commit"));
        ui.print(
            render::did("Submitted", &card).text(work).id(submission.head.short()).text(passed),
        );
        ui.print_all(render::proof::touched(&card).map(line));
        let review = if lacks.is_some() { "has passed a review and " } else { "" };
        ui.print(line(match card.state {
            State::Reverted => {
                format!("This work was reverted on {trunk}. It will be done when it lands again.")
            }
            State::Landed => format!("It is on {trunk}, but {}.", render::still_needed(&card)),
            _ if let Some(review) = card.review().filter(|review| !review.passed) => format!(
                "{} failed this head in review, and that stands; `git board show {}` says why.",
                review.actor, card.id
            ),
            _ if unpushed => format!("It is {}.", render::UNPUSHED),
            _ => format!("It will be done when it {review}lands on {trunk}."),
        }));
        ui.print_all(to_push.map(|(remote, branch)| {
            line(format!(
                "Other clones get it after `git push {remote} {branch}` and `git board sync`."
            ))
        }));
    });
    Ok(())
}
