//! The dependency graph: what a card waits for is to its left.

use std::collections::HashMap;

use super::columns::thousands;
use super::html::{Html, html};
use super::page::Links;
use crate::model::CurrentCard;
use crate::ops::overview::{Cluster, Graph};
use crate::render::line::line;

/// A node's size, and the distance from one node to the next.
const NODE: (usize, usize) = (200, 44);
const PITCH: (usize, usize) = (248, 54);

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
    let (mut places, mut nodes) = (HashMap::<_, (usize, usize)>::new(), Vec::new());
    for (depth, layer) in layers.iter().enumerate() {
        // Near what they wait for, so that few edges cross.
        let mut layer: Vec<_> = layer.iter().collect();
        layer.sort_by_key(|card| card.after.iter().filter_map(|id| Some(places.get(id)?.1)).min());
        let top = (rows - layer.len()) * PITCH.1 / 2;
        for (row, card) in layer.into_iter().enumerate() {
            let place = (depth * PITCH.0 + 1, top + row * PITCH.1 + 1);
            places.insert(&card.id, place);
            nodes.push(node(card, place, links));
        }
    }
    let edges = layers.iter().flatten().flat_map(|card| {
        let (places, to) = (&places, places[&card.id]);
        card.after.iter().filter_map(move |blocker| Some(edge(*places.get(blocker)?, to)))
    });
    html!(
        "<svg width='{}' height='{}'>{}{}</svg>",
        layers.len() * PITCH.0 + NODE.0 + 2 - PITCH.0,
        rows * PITCH.1,
        edges.collect::<Html>(),
        nodes.into_iter().collect::<Html>(),
    )
}

fn edge(from: (usize, usize), to: (usize, usize)) -> Html {
    let (start, end) = ((from.0 + NODE.0, from.1 + NODE.1 / 2), (to.0, to.1 + NODE.1 / 2));
    html!(
        "<path d='M{0} {1}C{4} {1} {4} {3} {2} {3}m-5 -4l5 4l-5 4'/>",
        start.0,
        start.1,
        end.0,
        end.1,
        start.0.midpoint(end.0),
    )
}

fn node(card: &CurrentCard, (x, y): (usize, usize), links: &Links) -> Html {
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
        NODE.0,
        NODE.1,
        NODE.0 - 4,
        line(&card.title).fit(26),
        card.id,
    )
}
