use crate::cli::args::{Fields, or_stdin};
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::model::{Claim, Seconds};
use crate::ops::add::wanted_labels;
use crate::ops::start::{Options, Started, Target, patiently};
use crate::ops::step::{StartPlan, start_planned};
use crate::render;
use crate::render::line::line;
use crate::store::Filter;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    /// The card
    #[arg(group = "target", conflicts_with = "Fields")]
    id: Option<String>,
    /// Take the first ready card; --label and --priority narrow the choice
    #[arg(long, group = "target")]
    next: bool,
    /// Add a card and claim it
    #[arg(long, value_name = "TITLE", group = "target", allow_hyphen_values = true)]
    new: Option<String>,
    /// With --next, wait until a card is ready, for ever or for this long
    #[arg(long, value_name = "DURATION", conflicts_with_all = ["id", "new"])]
    wait: Option<Option<Seconds>>,
    /// Make a branch and a worktree for it from the trunk, and print the path
    #[arg(long)]
    worktree: bool,
    /// How long the claim lasts without a sign of life
    #[arg(long, value_name = "DURATION", default_value_t = Claim::DEFAULT_LEASE)]
    lease: Seconds,
    /// Record a plan, which stands in for the planning steps of a workflow; `-` reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    plan: Option<String>,
    #[command(flatten, next_help_heading = "With --new")]
    fields: Fields,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let mut new = args.fields.card(args.new.clone().unwrap_or_default())?;
    let target = match (args.id, args.next) {
        (Some(id), _) => Target::Card(id),
        (None, false) => Target::New(Box::new(new)),
        (None, true) => {
            let filter = Filter {
                labels: wanted_labels(&std::mem::take(&mut new.labels)),
                priorities: new.priority.take().into_iter().collect(),
                ..Filter::default()
            };
            if new != Default::default() {
                return Err(Error::new(
                    Code::Usage,
                    "--next takes only --label and --priority as filters",
                )
                .hint("the other fields are for --new"));
            }
            Target::Next(filter)
        }
    };
    let plan = args.plan.map(|plan| StartPlan::new(&or_stdin("plan", &plan)?)).transpose()?;
    let mut attempt = |fetch, reason: Option<Error>| {
        ui.remark_all(reason.map(|reason| line(format!("Waiting, since {reason}"))));
        let options = Options { lease: args.lease, worktree: args.worktree, fetch };
        ui.with_board(|board| start_planned(board, &target, options, plan.as_ref()))
    };
    let started = match args.wait {
        Some(limit) => patiently(limit, attempt)?,
        None => attempt(true, None)?,
    };
    ui.result(&started, |ui| print(ui, &started));
    Ok(())
}

fn print(ui: &mut Ui, Started { card, provisional, worktree }: &Started) {
    let mut lines = vec![render::did("Started", card)];
    lines.extend(provisional.then(|| line(render::PROVISIONAL)));
    lines.extend(card.attempt.as_ref().map(|attempt| {
        line(format!(
            "Before you: {}; `git board show {}` has its notes and failures.",
            render::attempt(attempt, card.tries),
            card.id
        ))
    }));
    match worktree {
        // The path alone is the result, for `cd "$(git board start --next --worktree)"`.
        Some(path) => {
            ui.remark_all(lines);
            ui.print(line(path));
        }
        None => ui.print_all(lines),
    }
}
