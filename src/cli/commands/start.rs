use crate::cli::args::{CardFields, assignee_filter, or_stdin};
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::model::{Claim, Seconds};
use crate::ops::add::{NewCard, wanted_labels};
use crate::ops::start::{Options, Started, Target, patiently};
use crate::ops::step::{StartPlan, start_planned};
use crate::render;
use crate::render::line::line;
use crate::store::{Assignee, Filter};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct Args {
    /// The card
    #[arg(group = "which", conflicts_with = "CardFields")]
    id: Option<String>,
    /// Take the first ready card; --label, --priority and --assignee narrow the choice
    #[arg(long, group = "which")]
    next: bool,
    /// Add a card and claim it
    #[arg(long, value_name = "TITLE", group = "which", allow_hyphen_values = true)]
    new: Option<String>,
    /// With --next, wait until a card is ready, for ever or for this long
    #[arg(long, value_name = "DURATION", conflicts_with_all = ["id", "new"])]
    wait: Option<Option<Seconds>>,
    /// Make a branch and a worktree for it from the trunk, and print the path
    #[arg(long)]
    worktree: bool,
    /// Switch this worktree to a branch of the card's own, and set it up
    #[arg(long, conflicts_with = "worktree")]
    own_branch: bool,
    /// Begin on top of the work that the card's blocker has submitted, on a new branch if need be
    #[arg(long, conflicts_with_all = ["next", "new"])]
    stack: bool,
    /// How long the claim lasts without a sign of life
    #[arg(long, value_name = "DURATION", default_value_t = Claim::DEFAULT_LEASE)]
    lease: Seconds,
    /// Record a plan, which stands in for the planning steps of a workflow; `-` reads standard
    /// input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    plan: Option<String>,
    #[command(flatten, next_help_heading = "With --new")]
    fields: CardFields,
}

/// With `--next`, the options for a new card's labels, priority and assignee narrow the choice instead.
fn filter_for_next(mut fields: NewCard, assignee: Assignee) -> Result<Filter> {
    let labels = wanted_labels(&std::mem::take(&mut fields.labels));
    let priorities = fields.priority.take().into_iter().collect();
    fields.assignee = None;
    if fields != NewCard::default() {
        return Err(Error::new(
            Code::Usage,
            "--next takes only --label, --priority and --assignee as filters",
        )
        .hint("the other fields are for --new"));
    }
    Ok(Filter { labels, priorities, assignee, ..Filter::default() })
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let assignee = assignee_filter(args.fields.assignee.clone());
    let new = args.fields.card(args.new.clone().unwrap_or_default())?;
    let target = match (args.id, args.next) {
        (Some(id), _) => Target::Card(id),
        (None, false) => Target::New(Box::new(new)),
        (None, true) => Target::Next(filter_for_next(new, assignee)?),
    };
    let plan = args.plan.map(|plan| StartPlan::new(&or_stdin("plan", &plan)?)).transpose()?;
    let mut attempt = |fetch, reason: Option<Error>| {
        ui.remark_all(reason.map(|reason| line(format!("Waiting, since {reason}"))));
        let options = Options {
            lease: args.lease,
            worktree: args.worktree,
            own_branch: args.own_branch,
            stack: args.stack,
            fetch,
            echo: Ui::echo(false),
            ..Options::default()
        };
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
    if *provisional {
        lines.push(line(render::PROVISIONAL));
    }
    if let Some(attempt) = &card.attempt {
        let attempt = render::attempt(attempt, card.tries);
        let id = &card.id;
        lines.push(line(format!(
            "Before you: {attempt}; `git board show {id}` has its notes and failures."
        )));
    }
    match worktree {
        // The path alone is the result, for `cd "$(git board start --next --worktree)"`.
        Some(path) => {
            ui.remark_all(lines);
            ui.print(line(path));
        }
        None => ui.print_all(lines),
    }
}
