//! Placing boxes on a grid as an outline, and drawing lines that never pass behind a box.
//!
//! Work graphs are nearly trees. Each box hangs from one of those that lead to it, so only the other lines cross.

use std::collections::HashSet;
use std::fmt::Write;

const MARGIN: i32 = 12;
/// Between two boxes of one rank.
const GAP: i32 = 14;
const CORNER_RADIUS: i32 = 7;

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: i32,
    pub height: i32,
    /// Between one rank and the next.
    pub spacing: i32,
    /// Ranks go from left to right, rather than downwards.
    pub runs_across: bool,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    rank: i32,
    row: i32,
    parent: Option<usize>,
}

pub struct Layout {
    shape: Shape,
    cells: Vec<Cell>,
}

/// Along the ranks, and within a rank.
type Point = (i32, i32);

impl Shape {
    /// Swaps between (x, y) and a [`Point`].
    fn turned(self, (first, second): Point) -> Point {
        if self.runs_across { (first, second) } else { (second, first) }
    }
}

/// Each box after all that lead to it, except where a cycle has to be entered somewhere.
fn in_order(next: &[Vec<usize>]) -> Vec<usize> {
    fn visit(place: usize, next: &[Vec<usize>], seen: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut seen[place], true) {
            next[place].iter().for_each(|&later| visit(later, next, seen, order));
            order.push(place);
        }
    }
    let (mut seen, mut order) = (vec![false; next.len()], Vec::new());
    (0..next.len()).for_each(|place| visit(place, next, &mut seen, &mut order));
    order.reverse();
    order
}

/// Puts a box in `row`, with its first child beside it and the others below. Returns the next free row.
fn stack(cells: &mut [Cell], place: usize, row: i32) -> i32 {
    cells[place].row = row;
    let children: Vec<usize> = (0..cells.len()).filter(|&child| cells[child].parent == Some(place)).collect();
    children.into_iter().fold(row, |free, child| stack(cells, child, free)).max(row + 1)
}

impl Layout {
    /// Boxes that hang from one parent keep their order. It is meant for a few hundred at most.
    pub fn new(shape: Shape, count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut next = vec![Vec::new(); count];
        edges.for_each(|(from, to)| next[from].push(to));
        let (mut cells, mut ranked) = (vec![Cell::default(); count], vec![false; count]);
        for place in in_order(&next) {
            ranked[place] = true;
            next[place].retain(|&later| !ranked[later]);
            for &later in &next[place] {
                let rank = cells[place].rank + 1;
                if (rank, usize::MAX - place)
                    > (cells[later].rank, usize::MAX - cells[later].parent.unwrap_or(usize::MAX))
                {
                    cells[later] = Cell { rank, row: 0, parent: Some(place) };
                }
            }
        }
        let is_parent: HashSet<usize> = cells.iter().filter_map(|cell| cell.parent).collect();
        let (strays, roots): (Vec<usize>, Vec<usize>) = (0..count)
            .filter(|&place| cells[place].parent.is_none())
            .partition(|place| !is_parent.contains(place) && !next[*place].is_empty());
        roots.into_iter().fold(0, |free, root| stack(&mut cells, root, free));
        // A box that nothing hangs from goes in the free cell nearest to what it leads to.
        let placed = (0..count).filter(|place| !strays.contains(place));
        let mut taken: HashSet<Point> = placed.map(|place| (cells[place].rank, cells[place].row)).collect();
        for stray in strays {
            let target = next[stray]
                .iter()
                .map(|&later| cells[later])
                .min_by_key(|cell| cell.rank)
                .unwrap_or_default();
            let mut rows = (0..).flat_map(|distance| [target.row + distance, target.row - distance]);
            let row = rows.find(|&row| row >= 0 && taken.insert((target.rank - 1, row))).unwrap_or_default();
            cells[stray] = Cell { rank: target.rank - 1, row, parent: None };
        }
        Self { shape, cells }
    }

    fn start_of(&self, place: usize) -> Point {
        let (Cell { rank, row, .. }, (length, breadth)) =
            (self.cells[place], self.shape.turned((self.shape.width, self.shape.height)));
        (MARGIN + rank * (length + self.shape.spacing), MARGIN + row * (breadth + GAP))
    }

    /// The top left one.
    pub fn corner(&self, place: usize) -> (i32, i32) {
        self.shape.turned(self.start_of(place))
    }

    pub fn size(&self) -> (i32, i32) {
        let far = |(width, height): (i32, i32), (x, y): (i32, i32)| {
            (width.max(x + self.shape.width + MARGIN), height.max(y + self.shape.height + MARGIN))
        };
        (0..self.cells.len()).map(|place| self.corner(place)).fold((0, 0), far)
    }

    pub fn hangs_from(&self, from: usize, to: usize) -> bool {
        self.cells[to].parent == Some(from)
    }

    /// From the end of one box to the start of another, through the gaps between ranks and between rows.
    fn route(&self, from: usize, to: usize) -> Vec<Point> {
        let (Shape { spacing, .. }, (length, breadth)) =
            (self.shape, self.shape.turned((self.shape.width, self.shape.height)));
        let (source, target) = (self.start_of(from), self.start_of(to));
        let (start, end) =
            ((source.0 + length, source.1 + breadth / 2), (target.0 - 2, target.1 + breadth / 2));
        // Other lines keep clear of the trunk that a box's children share.
        let (trunk, aside) = (start.0 + spacing / 3, target.0 - spacing * 2 / 5);
        let mut points = match self.cells[to].rank - self.cells[from].rank {
            1 if self.hangs_from(from, to) => vec![start, (trunk, start.1), (trunk, end.1), end],
            1 => vec![start, (aside, start.1), (aside, end.1), end],
            _ => {
                let (near, gap) = (
                    start.0 + spacing / 6,
                    if source.1 < target.1 { target.1 - GAP / 2 } else { target.1 + breadth + GAP / 2 },
                );
                vec![start, (near, start.1), (near, gap), (aside, gap), (aside, end.1), end]
            }
        };
        points.dedup();
        points
    }

    /// As an SVG path, with rounded corners.
    pub fn line(&self, from: usize, to: usize) -> String {
        let points: Vec<Point> =
            self.route(from, to).into_iter().map(|point| self.shape.turned(point)).collect();
        let towards = |(x, y): Point, other: Point| {
            let step = |distance: i32| distance.clamp(-CORNER_RADIUS, CORNER_RADIUS);
            format!("{},{}", x + step(other.0 - x), y + step(other.1 - y))
        };
        let (first, last) = (points[0], points[points.len() - 1]);
        let mut path = format!("M{},{}", first.0, first.1);
        for &[before, corner, after] in points.array_windows() {
            let _ = write!(
                path,
                "L{}Q{},{} {}",
                towards(corner, before),
                corner.0,
                corner.1,
                towards(corner, after)
            );
        }
        format!("{path}L{},{}", last.0, last.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_box_lies_on_another_or_on_a_line_even_with_cycles() {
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
            let layout = Layout::new(shape, count, edges());
            let corners: HashSet<Point> = (0..count).map(|place| layout.corner(place)).collect();
            assert_eq!(corners.len(), count, "seed {seed}");
            for (from, to) in edges() {
                for &[one, other] in layout.route(from, to).array_windows() {
                    let crosses = |&(x, y): &Point| {
                        one.0.max(other.0) > x
                            && one.0.min(other.0) < x + 200
                            && one.1.max(other.1) > y
                            && one.1.min(other.1) < y + 50
                    };
                    assert!(!corners.iter().any(crosses), "seed {seed}");
                }
            }
        }
    }
}
