//! Fields and predictions as an SVG.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use crate::train::Pair;

const CURVES: [(&str, RGBColor, u32); 3] = [
    ("time 0", RGBColor(170, 170, 170), 1),
    ("time 1", RGBColor(120, 180, 255), 5),
    ("predicted", RED, 1),
];

/// One panel for each of the first four pairs.
pub fn save_predictions(pairs: &[Pair], predictions: &[f32], path: &Path) -> Result<()> {
    let page = SVGBackend::new(path, (1000, 700)).into_drawing_area();
    page.fill(&WHITE)?;
    let points = pairs[0][0].len();
    for ((panel, [start, end]), predicted) in
        page.split_evenly((2, 2)).iter().zip(pairs).zip(predictions.chunks(points))
    {
        let peak = 1.1 * start.iter().fold(0.0, |peak: f32, value| peak.max(value.abs()));
        let mut chart = ChartBuilder::on(panel)
            .margin(15)
            .set_left_and_bottom_label_area_size(45)
            .build_cartesian_2d(0f32..1.0, -peak..peak)?;
        chart.configure_mesh().disable_mesh().x_desc("x").y_desc("u").draw()?;
        for (values, (label, colour, width)) in [start, end, predicted].into_iter().zip(CURVES) {
            let curve =
                values.iter().enumerate().map(|(at, &value)| (at as f32 / points as f32, value));
            let style = colour.stroke_width(width);
            chart
                .draw_series(LineSeries::new(curve, style))?
                .label(label)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).draw()?;
    }
    Ok(page.present()?)
}
