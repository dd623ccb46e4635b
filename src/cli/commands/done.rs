use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::text::{count, some_of};
use crate::model::{Closing, CurrentCard, State};
use crate::ops::done::{Options, Submitted, close, done};
use crate::ops::pulls::{Opened, open_for_submitted};
use crate::render;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    /// Name the card's commits, where its branch does not: a commit or a range A..B; may be
    /// repeated
    #[arg(long, value_name = "REV")]
    commit: Vec<String>,
    /// Submit one delivery of several; the card is done after the last, which is submitted without this
    #[arg(long, conflicts_with_all = ["force", "no_code"])]
    more: bool,
    /// Link a pull request, which is otherwise found by its branch
    #[arg(long, value_name = "NUMBER|URL", value_parser = pull_request)]
    pr: Option<u64>,
    /// Push the branch, and open or update its pull request
    #[arg(long, conflicts_with_all = ["force", "no_code"])]
    open_pr: bool,
    /// Close the card on your word, with no proof and no landing; it will never count as done
    #[arg(long, value_name = "REASON", conflicts_with_all = ["commit", "pr", "no_code"])]
    force: Option<String>,
    /// Close a card that needed no change to the code
    #[arg(long, value_name = "REASON", conflicts_with_all = ["commit", "pr"])]
    no_code: Option<String>,
}

#[derive(serde::Serialize)]
struct DoneJson<'a> {
    card: &'a CurrentCard,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a Opened>,
}

fn pull_request(value: &str) -> Result<u64, &'static str> {
    let in_url = ["/pull/", "/merge_requests/"].iter().find_map(|marker| value.rsplit_once(marker));
    let number = match in_url {
        Some((_, rest)) => rest.split(['/', '?', '#']).next().unwrap_or_default(),
        None => value.trim_start_matches(['#', '!']),
    };
    let number = number.parse::<i32>().ok().filter(|&number| number > 0);
    number.map(|number| number as u64).ok_or("expected a pull request's number or URL")
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let id = args.id.as_deref();
    let forced = args.force.map(|why| (Closing::Force, why));
    let no_code = args.no_code.map(|why| (Closing::NoCode, why));
    if let Some((how, reason)) = forced.or(no_code) {
        let card = ui.with_files(|board| close(board, id, how, &reason))?;
        return super::print_changed(ui, "Closed", &card);
    }
    let options = Options { commits: args.commit, pr: args.pr, more: args.more };
    let (submitted, opened) = ui.with_files(|board| {
        let mut submitted = done(board, id, &options, Ui::echo(false))?;
        let mut opened = None;
        if args.open_pr {
            opened = open_for_submitted(board, &mut submitted, super::report::markdown_of)?;
        }
        Ok((submitted, opened))
    })?;
    let json = DoneJson { card: &submitted.card, pull_request: opened.as_ref() };
    ui.result(&json, |ui| {
        print(ui, &submitted);
        if let Some(Opened { number, url, is_new }) = &opened {
            let verb = if *is_new { "Opened" } else { "Updated" };
            ui.print(line(format!("{verb} pull request {number}: {url}")));
        }
    });
    Ok(())
}

fn print(ui: &mut Ui, submitted: &Submitted) {
    let card = &submitted.card;
    if card.state == State::Closed {
        let reason = card.reason.as_deref().unwrap_or_default();
        return ui.print(
            render::did("Closed", card).text(format!(": {reason}, so it is closed on your word")),
        );
    }
    let submission = submitted.delivery.as_ref().and_then(|delivery| delivery.submission.as_ref());
    let Some(submission) = submission.filter(|_| card.state != State::Done) else {
        return ui.print(render::did("Done", card));
    };
    let work = format!(": {} at ", count(submission.commits, "commit"));
    let mut first = render::did("Submitted", card).text(work).id(submission.head.short());
    if let Some(proof) = &submission.proof {
        first = first.text(format!(", passed {}", some_of(proof.gates.keys())));
    }
    ui.print(first);
    ui.print_all(render::proof::touched(card).map(line));
    ui.print(line(render::submitted::outlook(submitted)));
    if let Some((remote, branch)) = &submitted.to_push {
        ui.print(line(format!(
            "Other clones get it after `git push {remote} {branch}` and `git board sync`."
        )));
    }
}
