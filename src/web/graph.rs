//! The dependency graph: what a card waits for is to its left.

use std::collections::HashMap;

use maud::{Markup, html};

use super::links::Links;
use super::text::thousands;
use crate::model::CurrentCard;
use crate::ops::overview::{Cluster, Graph};
use crate::render::line::line;

const NODE_WIDTH: usize = 200;
const NODE_HEIGHT: usize = 44;
/// The distance from one layer's left edge to the next one's.
const LAYER_PITCH: usize = 248;
/// The distance from one node's top edge to the next one's.
const ROW_PITCH: usize = 54;

/// The top left corner of a node.
#[derive(Clone, Copy)]
struct Corner {
    x: usize,
    y: usize,
}

pub fn panel(graph: &Graph, links: &Links) -> Markup {
    let remark = match graph {
        Graph { total: 0, .. } => "No card waits for another.".into(),
        Graph { shown, total, .. } if shown < total => {
            format!(
                "Each card waits for those to its left; {shown} of {} shown.",
                thousands(*total)
            )
        }
        _ => "Each card waits for those to its left.".into(),
    };
    html! {
        section.panel #graph {
            h2 { "Dependencies" }
            p.note { (remark) }
            div.clusters { @for each in &graph.clusters { (cluster(each, links)) } }
        }
    }
}

fn cluster(Cluster { layers }: &Cluster, links: &Links) -> Markup {
    let rows = layers.iter().map(Vec::len).max().unwrap_or(0);
    let mut corners = HashMap::<_, Corner>::new();
    let mut nodes = Vec::new();
    for (depth, layer) in layers.iter().enumerate() {
        // Ordering the cards by their topmost blockers keeps most edges from crossing.
        let mut layer: Vec<_> = layer.iter().collect();
        layer.sort_by_key(|card| card.after.iter().filter_map(|id| Some(corners.get(id)?.y)).min());
        let top = (rows - layer.len()) * ROW_PITCH / 2;
        for (row, card) in layer.into_iter().enumerate() {
            let corner = Corner { x: depth * LAYER_PITCH + 1, y: top + row * ROW_PITCH + 1 };
            corners.insert(&card.id, corner);
            nodes.push(node(card, corner, links));
        }
    }
    let mut edges = Vec::new();
    for card in layers.iter().flatten() {
        let blockers = card.after.iter().filter_map(|id| corners.get(id));
        edges.extend(blockers.map(|&blocker| edge(blocker, corners[&card.id])));
    }
    let width = layers.len() * LAYER_PITCH + NODE_WIDTH + 2 - LAYER_PITCH;
    html! {
        svg width=(width) height=(rows * ROW_PITCH) {
            @for part in edges.into_iter().chain(nodes) { (part) }
        }
    }
}

/// A curved arrow from the right side of one node to the left side of another.
fn edge(from: Corner, to: Corner) -> Markup {
    let (start_x, start_y) = (from.x + NODE_WIDTH, from.y + NODE_HEIGHT / 2);
    let (end_x, end_y) = (to.x, to.y + NODE_HEIGHT / 2);
    let middle = start_x.midpoint(end_x);
    let curve = format!("M{start_x} {start_y}C{middle} {start_y} {middle} {end_y} {end_x} {end_y}");
    html! { path d={ (curve) "m-5 -4l5 4l-5 4" } {} }
}

fn node(card: &CurrentCard, Corner { x, y }: Corner, links: &Links) -> Markup {
    html! {
        a.(card.state) href=(links.to(&card.id)) {
            title { (line(&card.title).fit(200)) }
            rect x=(x) y=(y) width=(NODE_WIDTH) height=(NODE_HEIGHT) rx="7" {}
            svg x=(x) y=(y) width=(NODE_WIDTH - 4) height=(NODE_HEIGHT) {
                text x="10" y="18" { (line(&card.title).fit(26)) }
                text.id x="10" y="35" { (card.id) " " tspan { (card.state) } }
            }
        }
    }
}
