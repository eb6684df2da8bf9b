//! Writes one kernel for a seed. Counters stay in `0..=20`, so every subscript fits `harness.c`'s arrays.

use fastrand::Rng;

const COUNTERS: [&str; 3] = ["i", "j", "k"];

pub struct Kernel {
    pub text: String,
    /// Its pointers are not `restrict`.
    pub allows_overlap: bool,
}

/// With `siblings`, the outer loop comes several times in a row with different bodies.
pub fn kernel(seed: u64, siblings: bool) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let allows_overlap = rng.u8(..4) == 0;
    let depth = if siblings { rng.usize(1..=2) } else { 2 + usize::from(rng.u8(..3) == 0) };
    let mut writer = Writer {
        arrays: std::array::from_fn(|_| rng.u8(..7)),
        counter_type: ["int", "int", "long", "unsigned"][rng.usize(..4)],
        is_perfect: rng.u8(..3) != 0,
        usual_order: Vec::new(),
        depth,
        rng,
    };
    writer.usual_order = (0..3).map(|dimension| dimension % depth).collect();
    writer.rng.shuffle(&mut writer.usual_order[..depth.max(2)]);
    let header = writer.header(0);
    let copies = if siblings { writer.rng.usize(2..=3) } else { 1 };
    let loops: String = (0..copies).map(|_| writer.nest(&header, 0)).collect();
    let restrict = if allows_overlap { "" } else { "restrict " };
    let text = format!(
        "__attribute__((noinline)) void kernel{seed}(int n, int m, unsigned *{restrict}p, unsigned *{restrict}q) {{\n\
         n = n < 0 ? 0 : n > 20 ? 20 : n;\nm = m < 0 ? 0 : m > 20 ? 20 : m;\n\
         unsigned s = 1, t = 2;\nfloat f = 0;\n{loops}total += s * 3 + t + bits(f);\n}}\n\n"
    );
    Kernel { text, allows_overlap }
}

struct Writer {
    rng: Rng,
    /// A kernel keeps to a few arrays, so that its accesses meet.
    arrays: [u8; 3],
    /// The counter that each dimension mostly follows.
    usual_order: Vec<usize>,
    counter_type: &'static str,
    is_perfect: bool,
    depth: usize,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn header(&mut self, level: usize) -> String {
        let (ty, counter) = (self.counter_type, COUNTERS[level]);
        let outer = COUNTERS[level.saturating_sub(1)];
        let is_triangular = level > 0 && self.rng.u8(..8) == 0;
        let mut low = self.pick(&["0", "0", "1"]);
        let mut high = self.pick(&["20", "17", "16", "n", "m"]);
        if is_triangular {
            *(if self.rng.bool() { &mut low } else { &mut high }) = outer;
        }
        let test = match self.rng.u8(..8) {
            0 => format!("= {high}; {counter} > {low}; {counter}--"),
            1 => format!("= {low}; {counter} < {high}; {counter} += 2"),
            _ => format!("= {low}; {counter} < {high}; {counter}++"),
        };
        format!("for ({ty} {counter} {test})")
    }

    fn nest(&mut self, header: &str, level: usize) -> String {
        let body = if level + 1 == self.depth && self.rng.u8(..6) == 0 {
            self.reduction(level) + ";\n"
        } else if level + 1 == self.depth {
            let count = self.pick(&[1, 1, 1, 2, 2, 3]);
            (0..count).map(|_| self.statement(level)).collect()
        } else {
            let (before, after) = (self.aside(level), self.aside(level));
            let inner = self.header(level + 1);
            let guard = if self.rng.u8(..12) == 0 { self.condition(level) } else { String::new() };
            format!("{before}{guard}{}{after}", self.nest(&inner, level + 1))
        };
        format!("{header} {{\n{body}}}\n")
    }

    /// What stands beside an inner loop.
    fn aside(&mut self, level: usize) -> String {
        match self.rng.u8(..8) {
            0 => self.pick(&["t = s;\n", "t = i;\n", "s ^= t;\n", "", ""]).into(),
            1..5 if !self.is_perfect => self.statement(level),
            _ => String::new(),
        }
    }

    fn statement(&mut self, level: usize) -> String {
        let (target, value) = (self.element(level), self.value(level));
        let guard = if self.rng.u8(..10) == 0 { self.condition(level) } else { String::new() };
        let assignment = match self.rng.u8(..25) {
            0 | 1 => format!("s += {value}"),
            2 => format!("t = {}", self.pick(&["t * 3 + V", "V", "t ^ V"]).replace('V', &value)),
            3 => format!("{target} = {}", self.pick(&["s", "t"])),
            4 => format!("memset(&{target}, {}, 12)", self.counter(level)),
            5 => format!("t += {}", self.pick(&["3", "s", "i"])),
            6..10 => format!("{target} += {value}"),
            24 => self.reduction(level),
            10..13 => format!("{target} = {target} * 5 + {value}"),
            _ => format!("{target} = {value}"),
        };
        format!("{guard}{assignment};\n")
    }

    /// LLVM takes each of these for a reduction, but only some may be reordered. A test
    /// that often held would hold in the last iteration, which is the last in either order.
    fn reduction(&mut self, level: usize) -> String {
        let form = self.pick(&[
            "if (E % 23 == 0) t = K",
            "if (E % 23 == 0) t = i",
            "if ((float)(E % 23) < 0.5f) t = i",
            "t = E % 23 ? K + t : K",
            "if (E & 4) t += K",
            "t = t > E ? t : E",
            "t *= E | 1",
            "f += E",
            "f += E * 0.3f",
        ]);
        form.replace('K', self.counter(level)).replace('E', &self.element(level))
    }

    fn value(&mut self, level: usize) -> String {
        let (first, second) = (self.element(level), self.element(level));
        let (a, b) = (self.counter(level), self.counter(level));
        match self.rng.u8(..9) {
            0 | 1 => format!("({a} * 31 + {b})"),
            2 | 3 => format!("({first} * 3 + {second})"),
            4 => format!("({first} + t)"),
            _ => format!("({first} * 7 + (unsigned){a})"),
        }
    }

    fn condition(&mut self, level: usize) -> String {
        let (a, b, element) = (self.counter(level), self.counter(level), self.element(level));
        match self.rng.u8(..4) {
            0 => format!("if ({a} & 1) "),
            1 => format!("if ({a} + {b} > 9) "),
            2 => "if (m > 3) ".into(),
            _ => format!("if ({element} & 4) "),
        }
    }

    fn counter(&mut self, level: usize) -> &'static str {
        self.pick(&COUNTERS[..=level])
    }

    fn element(&mut self, level: usize) -> String {
        let array = self.pick(&self.arrays.clone());
        let is_wide = array != 2;
        let [x, y, z] = [0, 1, 2].map(|dimension| self.subscript(level, dimension, is_wide));
        match array {
            0 | 6 => format!("A[{x}][{y}]"),
            1 => format!("B[{x}][{y}]"),
            2 => format!("C[{x}][{y}][{z}]"),
            3 => format!("v[{y}]"),
            4 => format!("p[({x}) * 80 + {y}]"),
            _ => format!("q[({x}) * 80 + {y}]"),
        }
    }

    /// At most 22, or 42 if it may be wide.
    fn subscript(&mut self, level: usize, dimension: usize, is_wide: bool) -> String {
        let usual = COUNTERS[self.usual_order[dimension].min(level)];
        let (other, shift) = (self.counter(level), self.pick(&[1, 1, 1, 0, 2]));
        match self.rng.u8(..16) {
            0 => format!("{shift}"),
            1 => format!("{} - {usual}", 20 + shift),
            2 => format!("{other} + {shift}"),
            3 if is_wide => format!("{usual} + {other} + {shift}"),
            4 if is_wide => format!("2 * {usual} + {shift}"),
            _ => format!("{usual} + {shift}"),
        }
    }
}
