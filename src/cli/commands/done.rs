use super::One;
use crate::cli::line::line;
use crate::cli::render;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::State;
use crate::model::text::count;
use crate::ops::done::{Options, Submitted, done};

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
    let options = Options { commits: args.commit, pr: args.pr };
    let Submitted { card, trunk, unpushed } =
        ui.with_board(|board| done(board, args.id.as_deref(), &options))?;
    ui.result(&One { card: &card }, |ui| {
        let (commits, head) =
            card.submission.as_ref().map_or((0, ""), |s| (s.commits, s.head.short()));
        if card.state == State::Done {
            return ui.print(render::did("Done", &card));
        }
        ui.print(
            render::did("Submitted", &card)
                .text(format!(": {} at ", count(commits, "commit")))
                .id(head),
        );
        ui.print(line(match card.state {
            State::Reverted => {
                format!("This work was reverted on {trunk}. It will be done when it lands again.")
            }
            _ if unpushed => format!("It is {}.", render::UNPUSHED),
            _ => format!("It will be done when it lands on {trunk}."),
        }));
    });
    Ok(())
}
