//! Placing boxes in ranks, and drawing the lines between them.

use std::collections::BTreeSet;

use rust_sugiyama::configure::{Config, RankingType};

const MARGIN: i32 = 12;
const GAP: i32 = 12;
/// The time grows faster than the edges do. Those past the limit are drawn, but move no box.
const PLACED_EDGES_MAX: usize = 400;
const UNTANGLED_EDGES_MAX: usize = 100;

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: i32,
    pub height: i32,
    /// Between one rank and the next.
    pub spacing: i32,
    /// Ranks go from left to right, rather than downwards.
    pub runs_across: bool,
}

pub struct Layout {
    pub shape: Shape,
    /// Of each box's top left corner: along the ranks, and within its rank.
    corners: Vec<(i32, i32)>,
}

impl Shape {
    /// Swaps between (x, y) and (along the ranks, within a rank).
    fn turned(self, (first, second): (i32, i32)) -> (i32, i32) {
        if self.runs_across { (first, second) } else { (second, first) }
    }
}

impl Layout {
    pub fn new(shape: Shape, count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let (length, breadth) = shape.turned((shape.width, shape.height));
        let size = (f64::from(breadth), f64::from(length + shape.spacing - GAP));
        let boxes: Vec<_> = (0..count as u32).map(|place| (place, size)).collect();
        let edges: BTreeSet<_> =
            edges.filter(|(from, to)| from != to).map(|(from, to)| (from as u32, to as u32)).collect();
        // The library's default ranking does not end on some dense graphs.
        let config = Config {
            vertex_spacing: GAP.into(),
            ranking_type: RankingType::Up,
            transpose: edges.len() <= UNTANGLED_EDGES_MAX,
            ..Config::default()
        };
        let mut parts = rust_sugiyama::from_vertices_and_edges(
            &boxes,
            &Vec::from_iter(edges.into_iter().take(PLACED_EDGES_MAX)),
            &config,
        );
        parts.sort_by_key(|(part, ..)| part.iter().map(|(place, _)| *place).min());
        let (mut corners, mut start) = (vec![(0, 0); count], MARGIN);
        for (part, ..) in parts {
            let mut part: Vec<_> = part
                .into_iter()
                .map(|(place, (within, along))| (along as i32, within as i32, place))
                .collect();
            part.sort_unstable();
            let least = part.iter().map(|(_, within, _)| *within).min().unwrap_or_default();
            let (mut last, mut end) = (None, start);
            for (along, within, place) in part {
                // The library can leave two boxes of one rank overlapping.
                let free = last
                    .filter(|(rank, _)| *rank == along)
                    .map_or(start, |(_, within)| within + breadth + GAP);
                let within = free.max(within - least + start);
                (corners[place], last) = ((along + MARGIN, within), Some((along, within)));
                end = end.max(within + breadth + GAP);
            }
            start = end;
        }
        Self { shape, corners }
    }

    pub fn corner(&self, place: usize) -> (i32, i32) {
        self.shape.turned(self.corners[place])
    }

    pub fn size(&self) -> (i32, i32) {
        let far = |(width, height): (i32, i32), (x, y): (i32, i32)| {
            (width.max(x + self.shape.width + MARGIN), height.max(y + self.shape.height + MARGIN))
        };
        (0..self.corners.len()).map(|place| self.corner(place)).fold((0, 0), far)
    }

    /// An SVG path from the end of one box to the start of another.
    pub fn line(&self, from: usize, to: usize) -> String {
        let (length, breadth) = self.shape.turned((self.shape.width, self.shape.height));
        let (start, end) = (self.corners[from], self.corners[to]);
        let (start, end) = ((start.0 + length, start.1 + breadth / 2), (end.0 - 2, end.1 + breadth / 2));
        let pull = (self.shape.spacing / 2).max((end.0 - start.0) / 3);
        // A line that would run straight behind other boxes bows around them.
        let passes = end.0 - start.0 > length && (end.1 - start.1).abs() < breadth;
        let bow = if passes
            && self.corners.iter().any(|other| {
                (start.0..end.0).contains(&other.0) && (other.1..other.1 + breadth).contains(&start.1)
            }) {
            breadth
        } else {
            0
        };
        let points = [start, (start.0 + pull, start.1 + bow), (end.0 - pull, end.1 + bow), end];
        let [first, rest @ ..] =
            points.map(|point| self.shape.turned(point)).map(|(x, y)| format!("{x},{y}"));
        format!("M{first} C{}", rest.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_never_overlap_and_stay_put_even_with_cycles() {
        let shape = Shape { width: 200, height: 50, spacing: 40, runs_across: true };
        for seed in 0..200_u32 {
            let number = |salt: usize, below: usize| {
                let id = leftoff_ledger::Id::derive(&[&seed.to_le_bytes(), &salt.to_le_bytes()]);
                usize::from(id.as_bytes()[0]) % below
            };
            let count = 1 + number(0, 30);
            let edges = || {
                (1..=number(1, 2 * count)).map(|edge| (number(2 * edge, count), number(2 * edge + 1, count)))
            };
            let corners = Layout::new(shape, count, edges()).corners;
            assert_eq!(corners, Layout::new(shape, count, edges()).corners, "seed {seed}");
            for (place, one) in corners.iter().enumerate() {
                let overlaps =
                    |other: &(i32, i32)| (one.0 - other.0).abs() < 200 && (one.1 - other.1).abs() < 50;
                assert!(!corners[..place].iter().any(overlaps), "seed {seed}");
            }
        }
    }
}
