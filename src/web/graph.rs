//! The dependency graph: what a card waits for is to its left.

use std::collections::HashMap;

use super::html::{Html, html};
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

pub fn panel(graph: &Graph, links: &Links) -> Html {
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
    html!(
        "<section class='panel' id='graph'><h2>Dependencies</h2><p class='note'>{}</p>\
         <div class='clusters' id='clusters'>{}</div></section>",
        remark,
        graph.clusters.iter().map(|each| cluster(each, links)).collect::<Html>(),
    )
}

fn cluster(Cluster { layers }: &Cluster, links: &Links) -> Html {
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
    html!(
        "<svg width='{}' height='{}'>{}{}</svg>",
        layers.len() * LAYER_PITCH + NODE_WIDTH + 2 - LAYER_PITCH,
        rows * ROW_PITCH,
        Html::from_iter(edges),
        Html::from_iter(nodes),
    )
}

/// A curved arrow from the right side of one node to the left side of another.
fn edge(from: Corner, to: Corner) -> Html {
    let start_x = from.x + NODE_WIDTH;
    html!(
        "<path d='M{0} {1}C{4} {1} {4} {3} {2} {3}m-5 -4l5 4l-5 4'/>",
        start_x,
        from.y + NODE_HEIGHT / 2,
        to.x,
        to.y + NODE_HEIGHT / 2,
        start_x.midpoint(to.x),
    )
}

fn node(card: &CurrentCard, Corner { x, y }: Corner, links: &Links) -> Html {
    html!(
        "<a class='{0}' href='{1}'><title>{2}</title>\
         <rect x='{3}' y='{4}' width='{5}' height='{6}' rx='7'/>\
         <svg x='{3}' y='{4}' width='{7}' height='{6}'><text x='10' y='18'>{8}</text>\
         <text x='10' y='35' class='id'>{9} <tspan>{0}</tspan></text></svg></a>",
        card.state,
        links.to(&card.id),
        line(&card.title).fit(200),
        x,
        y,
        NODE_WIDTH,
        NODE_HEIGHT,
        NODE_WIDTH - 4,
        line(&card.title).fit(26),
        card.id,
    )
}
