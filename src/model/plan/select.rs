//! The second pass over a plan: which blocks are tasks, and which headings group them.

use std::collections::HashSet;

use super::node::Style;
use super::outline::{Block, Outline, Shape};
use super::pattern::pattern;
use super::title::{self, Unit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// It is no card. It is in a card's body, or in the plan's prose.
    Text,
    Task,
    /// It has tasks under it, and no work of its own.
    Group,
    /// A section such as "Success criteria", whose boxes together are one last task.
    Checks,
}

pattern!(CRITERIA = r"criteria|acceptance|definition of done|quality gates?|验收|驗收");
pattern!(
    /// "Final verification" is over checks, and "Input validation" over work.
    VERIFICATION =
    r"^(?u:[^0-9A-Za-z])*(?:(?:final|manual|automated|overall|end-to-end|post-\w+|test(?:s|ing)?|qa"
    r"|quality|and|&|/) +)*(?:verification|validation)"
);
pattern!(
    /// A heading over nothing but work to do.
    TO_DO = r"\b(?:tasks|to-? ?dos?|next steps|remaining|action items|backlog)\b"
);
pattern!(CHECKLIST = r"check ?list");
pattern!(
    /// A heading over work to do.
    WORK =
    r"\b(?:tasks?|steps|to-? ?dos?|plan|implementation|milestones|roadmap|phases|order|backlog"
    r"|work|changes|action items|next|delivery|not yet)\b|任务|任務|步骤|计划|実装"
);
pattern!(
    /// A heading over what is known or decided, whatever else it says.
    NOTES =
    r"\b(?:notes?|context|background|overview|summary|goals?|objectives?|risks?|questions|references"
    r"|decisions?|scope|assumptions|constraints|requirements|prerequisites|dependenc(?:y|ies)|files"
    r"|rollback|current|alternatives|considerations|details|principles|stack|why|problem|test plan"
    r"|not (?:doing|to do))\b|目标|背景|概述"
);
pattern!(
    /// An item that describes its phase, such as `**Goal**: ...`.
    FIELD =
    r"^\**(?:goals?|deliverables?|files?|status|duration|effort|estimate|priority|owner|success"
    r"|risks?|notes?|why|purpose|outcome|depends on|dependencies|blocked by|after|scope)\**:"
);

pattern!(
    BEFORE_NOTES = r"^(?u:[^0-9A-Za-z])*(?:(?:key|open|non|out of|not in|tech|technical|design|project|high-level|implementation)[ -])*$"
);

/// Each box is a task, and each heading over one is a group.
pub(super) fn checklist(outline: &Outline<'_>) -> Vec<Role> {
    let has_boxes = outline.containing(|n| outline.blocks[n].is_box());
    let role = |(block, has_boxes): (&Block<'_>, bool)| match block.shape {
        Shape::Box { .. } => Role::Task,
        Shape::Heading(_) if has_boxes => Role::Group,
        _ => Role::Text,
    };
    outline.blocks.iter().zip(has_boxes).map(role).collect()
}

/// The style that the plan is written in, and each block's role in it. With `keeps_boxes` every box
/// is a task, even one that is a step of another.
pub(super) fn select(outline: &Outline<'_>, keeps_boxes: bool) -> (Style, Vec<Role>) {
    let roles = vec![Role::Text; outline.blocks.len()];
    let mut selection = Selection { outline, blocks: &outline.blocks, title: outline.title, roles };
    match selection.take_tasks(keeps_boxes) {
        Style::Checklist => (Style::Checklist, checklist(outline)),
        style => (style, selection.with_checks_and_groups()),
    }
}

/// Makes a group of each section, and each phase in a list, that has cards under it.
pub(super) fn add_groups(outline: &Outline<'_>, roles: &mut [Role]) {
    let has_cards = outline.containing(|n| roles[n] != Role::Text);
    for (n, block) in outline.blocks.iter().enumerate() {
        let can_group = block.begins_section() || block.unit() == Some(Unit::Phase);
        if can_group && has_cards[n] && roles[n] == Role::Text {
            roles[n] = Role::Group;
        }
    }
}

/// Whether a heading announces work to do, as "Implementation order" does. A path announces nothing.
pub(super) fn announces_work(block: &Block<'_>) -> bool {
    let is_work = WORK.is_match(block.title) && !block.title.contains('`');
    block.is_heading() && is_work && !is_notes(block) && !is_checks(block)
}

/// Whether a heading leaves no doubt that it is over work to do, as "Remaining tasks" does.
pub(super) fn announces_tasks(block: &Block<'_>) -> bool {
    announces_work(block) && TO_DO.is_match(block.title)
}

/// Whether a heading is over notes. "2. Add the dependencies" is not, though "Build dependencies" may be.
fn is_notes(block: &Block<'_>) -> bool {
    is_surely_notes(block)
        || block.is_heading() && block.number.is_none() && NOTES.is_match(block.title)
}

/// Whether a heading begins with a word for notes, as "Risks and remedies" and "Open questions" do.
pub(super) fn is_surely_notes(block: &Block<'_>) -> bool {
    let name = title::split_number(block.title).map_or(block.title, |(_, name)| name);
    let is_first =
        || NOTES.find(name).is_some_and(|word| BEFORE_NOTES.is_match(&name[..word.start()]));
    block.is_heading() && !is_named_by_number(block) && is_first()
}

/// Whether a heading is over checks of the work. A numbered "3. Validation" is a part of the work.
fn is_checks(block: &Block<'_>) -> bool {
    let is_checklist = CHECKLIST.is_match(block.title) && !WORK.is_match(block.title);
    let is_likely = block.number.is_none() && (is_checklist || VERIFICATION.is_match(block.title));
    block.is_heading()
        && !is_named_by_number(block)
        && (is_likely || CRITERIA.is_match(block.title))
}

/// Whether it is a `Task 1`, a `Phase 1` or the like. A mere `1.` may number any chapter.
pub(super) fn is_named_by_number(block: &Block<'_>) -> bool {
    block.unit().is_some_and(|unit| unit != Unit::Bare)
}

fn names_task(block: &Block<'_>) -> bool {
    matches!(block.unit(), Some(Unit::Task | Unit::Id))
}

/// Whether a box is numbered as a task of the plan, like `T003` or `2.1`, and not as a step of one.
fn is_numbered_as_task(block: &Block<'_>) -> bool {
    let is_dotted =
        |number: &title::Number| number.unit == Unit::Bare && number.value.contains('.');
    names_task(block) || block.number.as_ref().is_some_and(is_dotted)
}

struct Selection<'o, 't> {
    outline: &'o Outline<'t>,
    blocks: &'o [Block<'t>],
    title: Option<usize>,
    roles: Vec<Role>,
}

impl Selection<'_, '_> {
    /// Tries each way of writing tasks, from the most definite to the least.
    fn take_tasks(&mut self, keeps_boxes: bool) -> Style {
        let has_task_headings = self.take_task_headings(keeps_boxes);
        self.take_boxes(keeps_boxes);
        self.take_items_with_ids();
        if has_task_headings {
            return Style::TaskHeadings;
        }
        if self.has_numbered_tasks() {
            return Style::NumberedTasks;
        }
        if self.take_phases() {
            return Style::Phases;
        }
        if self.roles.contains(&Role::Task) {
            return Style::Checklist;
        }
        if self.take_lists() { Style::Lists } else { Style::Checklist }
    }

    /// The blocks that pass the test, the title aside.
    fn find(&self, test: impl Fn(usize, &Block<'_>) -> bool) -> Vec<usize> {
        (0..self.blocks.len())
            .filter(|&n| Some(n) != self.title && test(n, &self.blocks[n]))
            .collect()
    }

    fn within(&self, test: impl Fn(&Block<'_>) -> bool) -> Vec<bool> {
        self.outline.within(|n| Some(n) != self.title && test(&self.blocks[n]))
    }

    fn within_tasks(&self) -> Vec<bool> {
        self.outline.within(|n| self.roles[n] == Role::Task)
    }

    fn containing_tasks(&self) -> Vec<bool> {
        self.outline.containing(|n| self.roles[n] == Role::Task)
    }

    /// Makes tasks of the blocks, and says whether there were any.
    fn take(&mut self, blocks: &[usize]) -> bool {
        blocks.iter().for_each(|&n| self.roles[n] = Role::Task);
        !blocks.is_empty()
    }

    /// A heading such as `Task 3` or `T003` is one task, unless it has tasks of its own.
    fn take_task_headings(&mut self, keeps_boxes: bool) -> bool {
        let definite =
            self.find(|_, block| names_task(block) && (block.is_heading() || block.is_box()));
        let is_candidate = |block: &Block<'_>| {
            names_task(block)
                && (block.is_heading() || block.begins_section() && definite.is_empty())
        };
        let has_tasks = self.outline.containing(|n| {
            let block = &self.blocks[n];
            is_candidate(block) || block.is_box() && (keeps_boxes || is_numbered_as_task(block))
        });
        let candidates = self.find(|_, block| is_candidate(block));
        self.take(&self.find(|n, block| is_candidate(block) && !has_tasks[n]));
        !candidates.is_empty()
    }

    /// A box is a task, unless it is a step of a numbered task or one of a list of checks.
    fn take_boxes(&mut self, keeps_boxes: bool) {
        let in_heading_task = self.within_tasks();
        let in_numbered_box = self
            .within(|block| block.is_box() && block.unit().is_some_and(|unit| unit != Unit::Phase));
        let in_checks = self.within(is_checks);
        self.take(&self.find(|n, block| {
            let is_step = block.parent.is_some_and(|parent| in_numbered_box[parent])
                && !is_numbered_as_task(block);
            let is_check = in_checks[n] && block.number.is_none();
            block.is_box() && (keeps_boxes || !(in_heading_task[n] || is_step || is_check))
        }));
    }

    /// An item or a row such as `T003 Add it` is a task without a box, where it is not a mention of
    /// one: its number is new, and it stands beside numbered tasks or the plan has no others.
    fn take_items_with_ids(&mut self) {
        let key =
            |n: usize| self.blocks[n].number.as_ref().map(|number| (number.unit, &number.value));
        let tasks = self.find(|n, _| self.roles[n] == Role::Task);
        let mut seen: HashSet<_> = tasks.iter().filter_map(|&n| key(n)).collect();
        let places: HashSet<_> =
            tasks.iter().map(|&n| (self.blocks[n].parent, self.blocks[n].unit())).collect();
        let in_notes = self.within(is_notes);
        let mut items = self.find(|n, block| {
            let is_placed = if tasks.is_empty() {
                // `T1` as often numbers a test.
                let is_short = block.number.as_ref().is_some_and(|number| number.written.len() < 3);
                names_task(block) && !is_short && !in_notes[n]
            } else {
                is_numbered_as_task(block) && places.contains(&(block.parent, block.unit()))
            };
            matches!(block.shape, Shape::Item | Shape::Row) && is_placed
        });
        items.retain(|&n| key(n).is_some_and(|key| seen.insert(key)));
        self.take(&items);
    }

    /// One box that begins with a number, as `2.0 release notes` does, is no numbering.
    fn has_numbered_tasks(&self) -> bool {
        let numbered = self.find(|n, block| self.roles[n] == Role::Task && block.number.is_some());
        let is_padded_id = |&n: &usize| self.blocks[n].title.contains("T0");
        numbered.len() > 1 || numbered.iter().any(is_padded_id)
    }

    /// Says whether the plan is in phases, and finds the tasks of those that have no boxes.
    fn take_phases(&mut self) -> bool {
        let has_tasks = self.containing_tasks();
        let is_phase = |block: &Block<'_>| matches!(block.unit(), Some(Unit::Phase | Unit::Step));
        let with_boxes = self.find(|n, block| {
            has_tasks[n] && (is_phase(block) || block.is_heading() && block.number.is_some())
        });
        let places: HashSet<_> = with_boxes.iter().map(|&n| self.blocks[n].parent).collect();
        let has_no_boxes = !self.roles.contains(&Role::Task);
        let in_notes = self.within(is_notes);
        let in_checks = self.within(is_checks);
        let in_phase = self.within(|block| block.begins_section() && is_phase(block));
        let without_boxes = self.find(|n, block| {
            let is_outermost = !block.parent.is_some_and(|parent| in_phase[parent]);
            let is_placed = places.contains(&block.parent)
                || has_no_boxes && is_outermost && (block.is_heading() || !in_notes[n]);
            block.begins_section() && is_phase(block) && !has_tasks[n] && is_placed && !in_checks[n]
        });
        let has_headings = without_boxes.iter().any(|&n| self.blocks[n].is_heading());
        let phases: Vec<_> = without_boxes
            .into_iter()
            .filter(|&n| self.blocks[n].is_heading() || !has_headings)
            .collect();
        if with_boxes.len() + phases.len() < 2 {
            return false;
        }
        phases.into_iter().for_each(|n| self.take_phase(n));
        true
    }

    /// A phase's tasks are its numbered sections, or else its list. Failing both it is one task.
    fn take_phase(&mut self, phase: usize) {
        let children: Vec<_> = self.outline.children(phase).collect();
        let is_divisible = self.blocks[phase].unit() == Some(Unit::Phase);
        let sections = self.numbered_sections(&children);
        if is_divisible && !sections.is_empty() {
            return sections.into_iter().for_each(|n| self.take_phase(n));
        }
        let below = children.iter().filter(|&&n| announces_work(&self.blocks[n]));
        let announced: Vec<_> = below.flat_map(|&n| self.outline.children(n)).collect();
        // Beside code or subsections, a list is only a part of the description.
        let is_only_lists = !children.iter().any(|&n| self.blocks[n].is_heading())
            && self.outline.lines[self.outline.section(phase)]
                .iter()
                .all(|line| line.fence.is_none());
        let items = self.list(if is_only_lists { &children } else { &announced });
        // A list that a line such as `Files:` introduces is no work.
        let introduction = items.first().and_then(|&first| {
            let above = &self.outline.lines
                [self.outline.section(phase).start..self.outline.first_line(first)];
            above
                .iter()
                .map(|line| line.text.trim_end_matches([' ', '*']))
                .rfind(|text| !text.is_empty())
        });
        let is_description = introduction.is_some_and(|text| {
            text.ends_with(':') && (NOTES.is_match(text) || CRITERIA.is_match(text))
        });
        if !(is_divisible && !is_description && self.take(&items)) {
            self.roles[phase] = Role::Task;
        }
    }

    fn numbered_sections(&self, blocks: &[usize]) -> Vec<usize> {
        let is_numbered = |block: &Block<'_>| block.is_heading() && block.number.is_some();
        blocks.iter().copied().filter(|&n| is_numbered(&self.blocks[n])).collect()
    }

    /// The list items among the blocks: the numbered ones, if there are any.
    fn list(&self, blocks: &[usize]) -> Vec<usize> {
        let is_item = |block: &Block<'_>| {
            block.shape == Shape::Item && !block.title.is_empty() && !FIELD.is_match(block.title)
        };
        let items = blocks.iter().copied().filter(|&n| is_item(&self.blocks[n]));
        let (numbered, bulleted): (Vec<_>, Vec<_>) =
            items.partition(|&n| self.blocks[n].numbered_list.is_some());
        if numbered.is_empty() { bulleted } else { numbered }
    }

    /// In a plan with no other sign of its tasks, they are its numbered sections or its lists.
    fn take_lists(&mut self) -> bool {
        // The nearest heading that tells decides whether a block is work, notes, or cannot be told.
        let mut is_work = Vec::<Option<bool>>::new();
        for (n, block) in self.blocks.iter().enumerate() {
            let is_told = Some(n) != self.title
                && (is_notes(block) || is_checks(block) || announces_work(block));
            let around = block.parent.and_then(|parent| is_work[parent]);
            is_work.push(if is_told { Some(announces_work(block)) } else { around });
        }
        let everything = self.find(|n, _| self.outline.is_in_section(n));
        let among = |test: &dyn Fn(usize, &Block<'_>) -> bool| -> Vec<usize> {
            everything.iter().copied().filter(|&n| test(n, &self.blocks[n])).collect()
        };
        let is_announced =
            |block: &Block<'_>| block.parent.is_some_and(|n| is_work[n] == Some(true));
        let is_numbered = |block: &Block<'_>| {
            block.numbered_list.is_some() || block.is_heading() && block.number.is_some()
        };
        let has_steps = !among(&|_, block| is_announced(block) && is_numbered(block)).is_empty();
        // Beside numbered steps, bullets are remarks unless their heading says otherwise.
        let announced = among(&|_, block| {
            let is_to_do = block.parent.is_some_and(|n| announces_tasks(&self.blocks[n]));
            is_announced(block) && (!has_steps || is_numbered(block) || is_to_do)
        });
        let not_notes = among(&|n, _| is_work[n] != Some(false));

        // The only boxes left are checks. They are the work, unless numbered steps lead up to them.
        if self.blocks.iter().any(Block::is_box) {
            let has_criteria =
                |block: &Block<'_>| block.is_heading() && CRITERIA.is_match(block.title);
            return has_steps
                && self.blocks.iter().any(has_criteria)
                && self.take_among(&announced);
        }
        // A document with no notes is only lists under headings, and all of them are work.
        let has_notes = is_work.contains(&Some(false));
        has_notes && self.take_among(&announced)
            || self.take_among(&not_notes)
            || self.take_among(&everything)
    }

    /// Takes the innermost numbered sections among the blocks, and the lists outside those.
    fn take_among(&mut self, blocks: &[usize]) -> bool {
        let mut sections = self.numbered_sections(blocks);
        let numbered: HashSet<_> = sections.iter().copied().collect();
        let has_sections = self.outline.containing(|n| numbered.contains(&n));
        sections.retain(|&n| !has_sections[n]);
        if sections.len() > 1 {
            return self.take(&sections);
        }
        // Each section has its own list, numbered or not.
        let mut blocks = blocks.to_vec();
        blocks.sort_by_key(|&n| self.blocks[n].parent);
        let sections = blocks.chunk_by(|&a, &b| self.blocks[a].parent == self.blocks[b].parent);
        let items: Vec<_> = sections.flat_map(|section| self.list(section)).collect();
        self.take(&items)
    }

    fn with_checks_and_groups(mut self) -> Vec<Role> {
        let in_task = self.within_tasks();
        let has_tasks = self.containing_tasks();
        let has_boxes = self.outline.containing(|n| self.blocks[n].is_box() && !in_task[n]);
        let is_candidate = |n: usize| is_checks(&self.blocks[n]) && has_boxes[n] && !has_tasks[n];
        let in_candidate = self.outline.within(|n| Some(n) != self.title && is_candidate(n));
        let is_outermost =
            |block: &Block<'_>| !block.parent.is_some_and(|parent| in_candidate[parent]);
        let checks = self.find(|n, block| is_candidate(n) && is_outermost(block));
        // Checks that share their section with numbered tasks are tasks beside them.
        self.take(&self.find(|n, block| block.is_box() && !in_task[n] && !in_candidate[n]));
        checks.into_iter().for_each(|n| self.roles[n] = Role::Checks);

        add_groups(self.outline, &mut self.roles);
        self.roles
    }
}
