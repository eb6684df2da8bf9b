//! Draws the geometric means of the compilers as an SVG bar chart.

use super::standings::{OURS, PLAIN_AGAIN, Standings};

const WIDTH: u32 = 640;
const ROW: u32 = 24;
const BARS_START: f64 = 180.0;
const LONGEST_BAR: f64 = 400.0;

struct Bar<'a> {
    name: &'a str,
    mean: f64,
    is_ours: bool,
}

fn bars(race: &Standings) -> impl Iterator<Item = Bar<'_>> {
    let entrants = race.entrants.iter().enumerate().filter(|&(place, _)| place != PLAIN_AGAIN);
    let entrants = entrants.map(|(place, entrant)| Bar {
        name: &entrant.name,
        mean: race.mean(place),
        is_ours: place == OURS,
    });
    entrants.chain([Bar {
        name: "best peer of each case",
        mean: race.mean_of_best_peers(),
        is_ours: false,
    }])
}

/// A group of bars for each race, all on one scale.
pub fn svg(races: &[Standings]) -> String {
    let scale = LONGEST_BAR / races.iter().flat_map(bars).map(|bar| bar.mean).fold(1.0, f64::max);
    let (mut shapes, mut y) = (String::new(), ROW);
    for race in races {
        y += ROW * 3 / 2;
        shapes += &format!("<text x='12' y='{y}' font-weight='bold'>{}</text>\n", race.title());
        for Bar { name, mean, is_ours } in bars(race) {
            y += ROW;
            let (length, colour) = (mean * scale, if is_ours { "#1f6feb" } else { "#9aa4af" });
            shapes += &format!(
                "<g transform='translate({BARS_START} {y})'>\
                 <text x='-8' text-anchor='end'>{name}</text>\
                 <rect y='-14' width='{length:.1}' height='18' fill='{colour}'/>\
                 <text x='{length:.1}' dx='6'>{mean:.2}</text></g>\n"
            );
        }
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{}' \
         font-family='sans-serif' font-size='14'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='12' y='{ROW}' font-size='16'>Speed-up over clang -O3, geometric mean</text>\n\
         {shapes}</svg>\n",
        y + ROW
    )
}
