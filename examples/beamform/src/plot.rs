//! Waveforms as an SVG.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use crate::room::SAMPLE_RATE;

/// Each stroke spans the range of so many samples.
const STROKE: usize = 40;

/// One panel for each named signal, on the scale of the first.
pub fn save_waveforms(signals: &[(&str, Vec<f32>)], path: &Path) -> Result<()> {
    let page = SVGBackend::new(path, (900, 170 * signals.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let (peak, seconds) =
        (signals[0].1.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs())), |at: usize| {
            at as f32 / SAMPLE_RATE as f32
        });
    for (panel, (name, samples)) in page.split_evenly((signals.len(), 1)).iter().zip(signals) {
        let mut chart = ChartBuilder::on(panel)
            .margin(10)
            .caption(name, ("sans-serif", 16))
            .x_label_area_size(20)
            .build_cartesian_2d(0.0..seconds(samples.len()), -peak..peak)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_label_formatter(&|time| format!("{time:.1} s"))
            .draw()?;
        let strokes = samples.chunks(STROKE).enumerate().flat_map(|(at, chunk)| {
            [f32::min, f32::max]
                .map(|extreme| (seconds(at * STROKE), chunk.iter().copied().fold(0.0, extreme)))
        });
        chart.draw_series(LineSeries::new(strokes, BLUE))?;
    }
    Ok(page.present()?)
}
