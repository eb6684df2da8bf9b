//! Whole plans, as one block of lines that name their loops: shaped as the planner's, or at random.
//!
//! Nothing here knows the dependences. Plans are only made likely to be legal, by keeping the loops
//! over which a statement sums in their order.

use fastrand::Rng;

use super::pick;
use crate::differential::kernel::{Kernel, Node, Place, Statement, Style, Subscript, Variable};
use crate::differential::stack::{Directive, LoopName};

/// The loops of a nest, which are numbered from 1 as they are written.
#[derive(Default)]
struct Outline<'a> {
    loops: usize,
    /// The first of the deepest statements, and the loops around it.
    main: Option<&'a Statement>,
    path: Vec<usize>,
}

impl<'a> Outline<'a> {
    fn visit(&mut self, node: &'a Node, around: &[usize]) {
        match node {
            Node::Loop(a_loop) => {
                self.loops += 1;
                let around = [around, &[self.loops]].concat();
                a_loop.body.iter().for_each(|node| self.visit(node, &around));
            }
            Node::Statement(statement) if around.len() > self.path.len() => {
                (self.main, self.path) = (Some(statement), around.into());
            }
            Node::Statement(_) | Node::Block(..) => {}
        }
    }

    /// Whether the main statement writes another place in each iteration of a loop on its path.
    fn moves_target(&self, level: usize) -> bool {
        let follows = |subscript: &Subscript| match subscript {
            Subscript::Affine(own) => own.terms.iter().any(|own| own.1 == Variable::Counter(level)),
            _ => false,
        };
        match self.main.and_then(Statement::target) {
            Some(Place::Element(_, subscripts)) => subscripts.iter().any(follows),
            Some(&Place::Private { depth, .. }) => level < depth,
            Some(Place::Returned(_)) | None => false,
        }
    }

    fn reads_its_results(&self) -> bool {
        let mut does = false;
        if let Some(main) = self.main {
            main.for_each_read(|place| does |= matches!(place, Place::Element(0, _)));
        }
        does
    }
}

struct Planner<'a> {
    rng: &'a mut Rng,
    may_use_avx2: bool,
    loops: usize,
    /// The loops around the main statement that move its target, and the others.
    outputs: Vec<usize>,
    sums: Vec<usize>,
    /// It is a solve or a factorisation, of which little can change until it is aligned.
    needs_alignment: bool,
    /// A panel pays only where some loop repeats what two others read.
    has_reuse: bool,
}

/// In the order of application: each `when` comes after its section, and the last is tried first.
pub fn random(rng: &mut Rng, kernel: &Kernel) -> Vec<Directive> {
    let mut outline = Outline::default();
    outline.visit(&kernel.nest, &[]);
    let numbers = |moves: bool| {
        let levels = (0..outline.path.len()).filter(|&level| outline.moves_target(level) == moves);
        Vec::from_iter(levels.map(|level| outline.path[level]))
    };
    let is_textbook = kernel.style == Style::Textbook;
    let sections = pick(rng, &[1, 1, 1, 1, 2, 2, 3]);
    let mut planner = Planner {
        may_use_avx2: rng.bool(),
        rng,
        loops: outline.loops,
        outputs: numbers(true),
        sums: numbers(false),
        needs_alignment: is_textbook && outline.reads_its_results(),
        has_reuse: is_textbook || outline.path.len() > 2,
    };
    let mut plan = Vec::new();
    for section in 0..sections {
        plan.extend(planner.section());
        if sections > 1 || planner.one_in(3) {
            plan.push(planner.heading(section));
        }
    }
    plan
}

fn point(number: usize) -> LoopName {
    LoopName { number, tile: 0 }
}

impl Planner<'_> {
    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    fn factor(&mut self) -> i64 {
        pick(self.rng, &[2, 2, 3, 4, 4, 6])
    }

    fn width(&mut self) -> i64 {
        pick(self.rng, &[2, 4, 4, 8, 8, 16, 32])
    }

    /// A section that is tried earlier asks for more, so that each gets some of the calls.
    fn heading(&mut self, section: usize) -> Directive {
        let least = [0..4, 6..14, 24..40][section].clone();
        let trips = (0..self.rng.usize(1..=self.loops)).map(|_| self.rng.i64(least.clone()));
        let trips = Vec::from_iter(trips.map(|count| count.to_string())).join(",");
        let work = least.start.pow((self.outputs.len() + self.sums.len()) as u32) + 1;
        let mut clauses = match self.rng.u8(..4) {
            0 if section == 0 => Vec::new(),
            1 => vec![format!("work({work})")],
            2 => vec![format!("trips({trips})"), format!("work({work})")],
            _ => vec![format!("trips({trips})")],
        };
        if section > 0 && self.one_in(3) {
            let layouts = ["steps(unit)", "steps(other)", "strides(colliding)", "strides(spread)"];
            clauses.push(pick(self.rng, &layouts).into());
        }
        clauses.splice(..0, self.may_use_avx2.then(|| "cpu(avx2)".into()));
        Directive::When(clauses)
    }

    fn section(&mut self) -> Vec<Directive> {
        let aligns = self.needs_alignment != self.one_in(24);
        let mut lines = Vec::from_iter(aligns.then_some(Directive::Align));
        if self.outputs.is_empty() || self.one_in(4) {
            lines.extend(self.at_random());
        } else {
            lines.extend(self.register_block());
        }
        lines
    }

    /// Tiles around copies of one output's loop and vectors along another's, with panels for both.
    fn register_block(&mut self) -> Vec<Directive> {
        let mut outputs = self.outputs.clone();
        self.rng.shuffle(&mut outputs);
        let (lanes, width) = (outputs[outputs.len() - 1], self.width());
        let others = outputs.iter().rev().skip(1).chain(&self.sums);
        let jammed = others.copied().next().filter(|_| !self.one_in(5));
        let factor = self.factor();
        let sums_are_innermost = !self.one_in(4);
        let mut order = outputs.clone();
        let at = order.len() - usize::from(!sums_are_innermost);
        order.splice(at..at, self.sums.clone());

        let packs = self.has_reuse && sums_are_innermost && outputs.len() > 1 && !self.one_in(3);
        let is_tiled = packs || self.rng.bool();
        let mut tiled = order.clone();
        // Tiles of a second sum's loop would reorder the sum.
        tiled.retain(|own| !self.sums.iter().skip(1).any(|later| later == own));
        tiled.retain(|_| packs || is_tiled && !self.one_in(3));
        self.rng.shuffle(&mut tiled);
        let sizes = Vec::from_iter(tiled.iter().map(|&own| match own {
            _ if self.one_in(10) => self.rng.i64(1..40),
            _ if own == lanes => width * self.rng.i64(1..=(32 / width).max(2)),
            _ if Some(own) == jammed => factor * self.rng.i64(1..=5),
            _ => self.rng.i64(3..=24),
        }));

        let mut lines = Vec::new();
        if !tiled.is_empty() {
            lines.push(Directive::Tile(sizes).on(tiled.iter().copied().map(point)));
        }
        let tiles = tiled.iter().map(|&number| LoopName { number, tile: 1 });
        let names = Vec::from_iter(tiles.chain(order.into_iter().map(point)));
        lines.extend((names.len() > 1).then(|| Directive::Interchange(Vec::new()).on(names)));
        lines.extend(jammed.map(|own| Directive::UnrollAndJam(factor).on([point(own)])));
        if packs || !self.one_in(8) {
            lines.push(Directive::Vectorize(width).on([point(lanes)]));
        }
        if packs {
            lines.push(Directive::Pack.on([point(outputs[outputs.len() - 2])]));
            let tile = usize::from(self.one_in(3));
            lines.extend(
                self.rng.bool().then(|| Directive::Pack.on([LoopName { number: lanes, tile }])),
            );
        }
        lines
    }

    fn at_random(&mut self) -> Vec<Directive> {
        // Alignment leaves only the main statement's loops.
        let mut names = match self.needs_alignment {
            true => Vec::from_iter(self.outputs.iter().chain(&self.sums).copied().map(point)),
            false => Vec::from_iter((1..=self.loops).map(point)),
        };
        let (mut lines, mut has_vectors) = (Vec::new(), false);
        for _ in 0..self.rng.usize(1..=4) {
            self.rng.shuffle(&mut names);
            let some = names[..self.rng.usize(1..=3).min(names.len())].to_vec();
            let one = [some[0]];
            lines.push(match self.rng.u8(..14) {
                0..3 if some.len() > 1 => Directive::Interchange(Vec::new()).on(some),
                3..6 if names.iter().all(|name| name.tile == 0) => {
                    names.extend(some.iter().map(|&name| LoopName { tile: 1, ..name }));
                    Directive::Tile(some.iter().map(|_| self.rng.i64(1..20)).collect()).on(some)
                }
                6 => Directive::Reverse.on(one),
                7 => Directive::Skew(pick(self.rng, &[1, 1, 2, -1])).on(one),
                8 => Directive::Distribute.on(one),
                9 if self.has_reuse && names.len() > self.loops => Directive::Pack.on(one),
                ..12 if !has_vectors => {
                    has_vectors = true;
                    Directive::Vectorize(self.width()).on(one)
                }
                _ => Directive::UnrollAndJam(self.rng.i64(2..=3)).on(one),
            });
        }
        lines
    }
}
