//! The learning curve as an SVG.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

/// `curve` has the accuracy at each of some steps, in order.
pub fn save_curve(curve: &[(usize, f64)], chance: f64, path: &Path) -> Result<()> {
    let page = SVGBackend::new(path, (700, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    let steps = curve[curve.len() - 1].0;
    let mut chart = ChartBuilder::on(&page)
        .margin(20)
        .set_left_and_bottom_label_area_size(45)
        .build_cartesian_2d(0..steps, 0.0..1.02)?;
    chart.configure_mesh().disable_mesh().x_desc("training step").y_desc("accuracy").draw()?;
    for (points, label, colour) in
        [(curve, "LRU", RED), (&[(0, chance), (steps, chance)], "chance", BLACK)]
    {
        chart
            .draw_series(LineSeries::new(points.iter().copied(), colour))?
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::MiddleRight).draw()?;
    Ok(page.present()?)
}
