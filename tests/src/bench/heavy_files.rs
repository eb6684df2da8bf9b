//! Generates C files that give the optimiser much to do: many nests, statements or arrays.

pub struct HeavyFile {
    /// What it has many of.
    pub part: &'static str,
    pub count: usize,
    pub text: String,
}

impl HeavyFile {
    pub fn all() -> impl Iterator<Item = Self> {
        let statements = [10, 35, 70, 140].map(Self::statements);
        let arrays = [4, 8, 16, 32, 64].map(Self::arrays);
        [Self::products(60)].into_iter().chain(statements).chain(arrays)
    }

    pub fn name(&self) -> String {
        format!("{}-{}", self.part, self.count)
    }

    fn products(count: usize) -> Self {
        Self { part: "products", count, text: (0..count).map(product).collect() }
    }

    /// One nest that walks down the columns of two arrays. Each statement writes its own plane, so
    /// that LLVM can delete none.
    fn statements(count: usize) -> Self {
        let statement = |s| format!("x[{s} + 1][i][j] += x[{s}][i][j] * in[i + {s}][j];\n");
        let body = String::from_iter((0..count).map(statement));
        let text = function("nest", "double x[][n][n], double in[][n]", "ji", &body);
        Self { part: "statements", count, text }
    }

    /// The same walk over many arrays, half of them written. Any two may overlap.
    fn arrays(count: usize) -> Self {
        let pairs = 0..count / 2;
        let arrays = pairs.clone().map(|p| format!("double *out{p}, const double *in{p}"));
        let body = pairs.map(|p| format!("out{p}[i * n + j] += in{p}[i * n + j];\n"));
        let (arrays, body) = (Vec::from_iter(arrays).join(", "), String::from_iter(body));
        Self { part: "arrays", count, text: function("nest", &arrays, "ji", &body) }
    }
}

/// Successive products vary in type, orientation and loop order.
fn product(index: usize) -> String {
    let number = ["double", "float"][index % 2];
    let left = ["a[i * n + k]", "a[k * n + i]"][index / 2 % 2];
    let right = ["b[k * n + j]", "b[j * n + k]"][index / 4 % 2];
    let order = ["ijk", "ikj", "jik", "jki", "kij", "kji", "ij"][index % 7];
    let body = if order.contains('k') {
        format!("c[i * n + j] += {left} * {right};\n")
    } else {
        format!("{number} sum = 0;\n{}sum += {left} * {right};\nc[i * n + j] = sum;\n", head('k'))
    };
    let arrays = format!("{number} *c, const {number} *a, const {number} *b");
    function(&format!("product{index}"), &arrays, order, &body)
}

/// A function with one nest. `counters` has a letter for each loop, outermost first.
fn function(name: &str, arrays: &str, counters: &str, body: &str) -> String {
    let heads = String::from_iter(counters.chars().map(head));
    format!("void {name}(int n, {arrays}) {{\n{heads}{{\n{body}}}\n}}\n")
}

fn head(counter: char) -> String {
    format!("for (int {counter} = 0; {counter} < n; {counter}++)\n")
}
