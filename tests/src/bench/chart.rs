//! Draws the geometric means of the compilers as an SVG bar chart.

use super::standings::{OURS, PLAIN_AGAIN, Standings};

const WIDTH: u32 = 640;
const ROW: u32 = 24;
const BARS_START: f64 = 130.0;
const LONGEST_BAR: f64 = 450.0;

/// A group of bars for each race, all on one scale.
pub fn svg(races: &[Standings]) -> String {
    let means =
        races.iter().flat_map(|race| (0..race.entrants.len()).map(|place| race.mean(place)));
    let scale = LONGEST_BAR / means.fold(1.0, f64::max);
    let (mut shapes, mut y) = (String::new(), ROW);
    for race in races {
        y += ROW * 3 / 2;
        shapes += &format!("<text x='12' y='{y}' font-weight='bold'>{}</text>\n", race.title);
        for (place, entrant) in race.entrants.iter().enumerate() {
            if place == PLAIN_AGAIN {
                continue;
            }
            y += ROW;
            let (name, mean) = (entrant.name, race.mean(place));
            let (length, colour) =
                (mean * scale, if place == OURS { "#1f6feb" } else { "#9aa4af" });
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
