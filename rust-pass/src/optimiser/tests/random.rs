//! Random kernels as text, and random directives for them.

use fastrand::Rng;
use itertools::Itertools;

use crate::directive::{Conditions, Directive, LoopName};

const COUNTERS: [&str; 3] = ["i", "j", "k"];

struct Writer<'a> {
    random: &'a mut Rng,
    ty: &'static str,
    scalars: Vec<String>,
    declared: usize,
    statements_left: usize,
}

impl Writer<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())].clone()
    }

    fn subscript(&mut self, depth: usize) -> String {
        let [own, other] = [(); 2].map(|()| self.pick(&COUNTERS[..depth]));
        match self.random.u32(..24) {
            0 | 1 => format!("({own} + {})", self.random.u32(1..3)),
            2 => format!("({own} + {other})"),
            3 => format!("(2*{own})"),
            4 => format!("(40 - {own})"),
            5 => format!("({own} / 2)"),
            6 => "1".into(),
            _ => own.into(),
        }
    }

    fn element(&mut self, arrays: &[&str], depth: usize) -> String {
        let (array, row, column) =
            (self.pick(arrays), self.subscript(depth), self.subscript(depth));
        match array {
            "x" | "y" if self.one_in(12) => format!("{array}[index[{column}]]"),
            "x" | "y" => format!("{array}[{column}]"),
            _ => format!("{array}[{row}*w + {column}]"),
        }
    }

    fn value(&mut self, depth: usize, height: u32) -> String {
        let part = |this: &mut Self| this.value(depth, height - 1);
        match self.random.u32(..if height == 0 { 8 } else { 18 }) {
            0 | 1 if !self.scalars.is_empty() => self.pick(&self.scalars.clone()),
            2 => self.element(&["c", "d", "y"], depth),
            3 if self.one_in(2) => format!("({} as {})", self.pick(&COUNTERS[..depth]), self.ty),
            0..8 => self.element(&["a", "b", "x"], depth),
            8 => format!("select({} < {}, {}, {})", part(self), part(self), part(self), part(self)),
            _ => format!("({} {} {})", part(self), self.pick(&["+", "-", "*"]), part(self)),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        let (value, place) = (self.value(depth, 2), self.element(&["c", "d", "y"], depth));
        let place = if !self.scalars.is_empty() && self.one_in(2) {
            self.pick(&self.scalars.clone())
        } else {
            place
        };
        match self.random.u32(..12) {
            0 | 1 => {
                self.declared += 1;
                format!("let {} = {value};", self.scalars.push_mut(format!("s{}", self.declared)))
            }
            2 => {
                let outer = self.random.usize(1..=depth);
                let [a, b] = [(); 2].map(|()| self.value(outer, 0));
                format!("if {a} < {b} {{ {place} = {value}; }}")
            }
            3 => {
                let by = self.element(&["a", "x"], depth);
                format!("if {by} > 0 {{ {place} += {value} / {by}; }}")
            }
            4..7 => format!("{place} = {value};"),
            _ => format!("{place} += {value};"),
        }
    }

    fn nest(&mut self, depth: usize, most: usize) -> String {
        let (outer, size) = (self.pick(&COUNTERS[..depth.max(1)]), self.pick(&["n", "m"]));
        let range = match self.random.u32(..if depth == 0 { 7 } else { 12 }) {
            0 => format!("1..{size} - 1"),
            1 => format!("(0..{size}).rev()"),
            2 => format!("0..{}", self.random.u32(1..7)),
            7 | 8 => format!("0..{outer} + {}", self.random.u32(..2)),
            9 => format!("{outer}..{size}"),
            10 => format!("{outer} + 1..min({size}, {outer} + 6)"),
            _ => format!("0..{size}"),
        };
        let (known, mut parts) = (self.scalars.len(), Vec::new());
        let is_innermost = depth + 1 == most;
        for place in 0..4 {
            let is_wanted = place == 1
                || self.statements_left > 0 && self.one_in(if place == 2 { 6 } else { 3 });
            parts.extend(is_wanted.then(|| match place {
                1 | 2 if !is_innermost => self.nest(depth + 1, most),
                _ => self.statement(depth + 1),
            }));
        }
        self.scalars.truncate(known);
        format!("for {} in {range} {{\n{}\n}}", COUNTERS[depth], parts.join("\n"))
    }
}

/// Its rows are `w` long.
pub fn kernel(random: &mut Rng) -> String {
    let (ty, depth) = (
        ["f32", "f64", "i32", "i16", "i8", "i64"][random.usize(..6)],
        random.usize(1..=3).max(random.usize(1..=3)),
    );
    let nest =
        Writer { random, ty, scalars: Vec::new(), declared: 0, statements_left: 4 }.nest(0, depth);
    let arrays =
        ["a", "b", "c", "d", "x", "y"].iter().map(|own| format!("{own}: [{ty}]")).join(", ");
    format!("fn random(n: usize, m: usize, w: usize, index: &mut [i8], {arrays}) {{\n{nest}\n}}")
}

/// In the order in which they apply. Half of the lists are shaped as the planner's are.
pub fn directives(random: &mut Rng, loops: usize) -> Vec<Directive> {
    let name = |number, tile| LoopName { number, tile };
    let (mut numbers, mut all) = ((1..=loops).collect_vec(), Vec::new());
    let blocks = |random: &mut Rng| [2, 3, 4, 4, 6][random.usize(..5)];
    let widths = |random: &mut Rng| [2, 4, 4, 8, 8, 16][random.usize(..6)];
    if random.bool() {
        for _ in 0..random.usize(1..5) {
            random.shuffle(&mut numbers);
            let some =
                numbers.iter().take(random.usize(1..4)).map(|&own| name(own, 0)).collect_vec();
            let one = [name(numbers[0], usize::from(random.u32(..12) == 0))];
            all.push(match random.u32(..12) {
                0 | 1 => Directive::Interchange(Vec::new()).on(some),
                2 | 3 => Directive::Tile(some.iter().map(|_| random.i64(1..9)).collect()).on(some),
                4 => Directive::Reverse.on(one),
                5 => Directive::Skew(random.i64(-1..3)).on(some.into_iter().take(2)),
                6 => Directive::Distribute.on(one),
                7 | 8 => Directive::UnrollAndJam(blocks(random)).on(one),
                9 => Directive::When(Conditions {
                    has_unit_steps: Some(true),
                    ..Conditions::default()
                }),
                _ => Directive::Vectorize(widths(random)).on(one),
            });
        }
        return all;
    }
    if loops > 2 && random.bool() {
        all.push(Directive::Align);
        numbers.truncate(3);
    }
    numbers.drain(..numbers.len().saturating_sub(3).min(random.usize(..2)));
    numbers.truncate(3);
    random.shuffle(&mut numbers);
    let (rows, width, is_tiled) = (blocks(random), widths(random), random.bool());
    let mut order = numbers.iter().map(|&own| name(own, 0)).collect_vec();
    if is_tiled {
        let sizes = [rows, width, 1]
            .into_iter()
            .take(order.len())
            .map(|own| own * random.i64(1..=12 / own + 1));
        all.push(Directive::Tile(sizes.collect()).on(order.clone()));
        random.shuffle(&mut numbers);
        order.splice(..0, numbers.iter().map(|&own| name(own, 1)));
    }
    all.push(Directive::Interchange(Vec::new()).on(order.clone()));
    let points = &order[order.len() - numbers.len()..];
    all.extend((random.u32(..4) > 0).then(|| Directive::UnrollAndJam(rows).on([points[0]])));
    all.extend(
        (random.u32(..4) > 0).then(|| Directive::Vectorize(width).on([points[1 % points.len()]])),
    );
    all.extend(
        (random.u32(..6) == 0).then(|| Directive::UnrollAndJam(4).on([points[points.len() - 1]])),
    );
    let packing = points[..points.len() - 1].iter().filter(|_| is_tiled && random.bool());
    all.extend(packing.map(|&own| Directive::Pack.on([own])));
    all
}
