use crate::cli::args::{self, CardFields};
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::model::{Field, List};
use crate::ops::edit::{Changes, edit};

#[derive(clap::Args)]
pub struct Args {
    /// The card [default: the one claimed here]
    id: Option<String>,
    /// Replace the title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    fields: CardFields,
    /// Remove a label; may be repeated
    #[arg(long, value_name = "LABEL")]
    remove_label: Vec<String>,
    /// Stop waiting for a card; may be repeated
    #[arg(long, value_name = "ID")]
    remove_after: Vec<String>,
    /// Remove a glob from the scope; may be repeated
    #[arg(long, value_name = "GLOB")]
    remove_scope: Vec<String>,
    /// Remove a criterion, given by its whole text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    remove_criterion: Vec<String>,
    /// Remove the links to a card that do not block; may be repeated
    #[arg(long, value_name = "ID")]
    remove_link: Vec<String>,
    /// Make it part of no other card
    #[arg(long, conflicts_with = "parent")]
    remove_parent: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let fields = args.fields;
    let plain = [
        fields.priority.map(Field::Priority),
        fields.due.map(|due| Field::Due(due.0)),
        fields.defer.map(|defer| Field::Defer(defer.0)),
        fields.size.map(|size| Field::Size(size.0)),
        fields.workflow.map(|workflow| Field::Workflow(workflow.0)),
    ];
    let mut changes = Changes {
        title: args.title,
        body: fields.body.map(|body| args::or_stdin("body", &body)).transpose()?,
        plain: plain.into_iter().flatten().collect(),
        parent: (args.remove_parent || fields.parent.is_some()).then_some(fields.parent),
        target: fields.target.map(|target| target.0),
        lists: vec![
            (List::Labels, fields.label, args.remove_label),
            (List::After, fields.after, args.remove_after),
            (List::Scope, fields.scope, args.remove_scope),
            (List::Criteria, fields.criterion, args.remove_criterion),
            (List::Related, fields.related, args.remove_link.clone()),
            (List::DiscoveredFrom, fields.discovered_from, args.remove_link.clone()),
            (List::DuplicateOf, fields.duplicate_of, args.remove_link),
        ],
    };
    changes.lists.retain(|(_, add, remove)| !add.is_empty() || !remove.is_empty());
    if changes == Changes::default() {
        return Err(Error::new(Code::Usage, "nothing to change")
            .hint("`git board edit -h` lists the fields"));
    }
    let card = ui.with_board(|board| edit(board, args.id.as_deref(), &changes))?;
    super::print_changed(ui, "Edited", &card)
}
