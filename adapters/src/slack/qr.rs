//! A link as the image of a QR code.

use qrcode::{Color, QrCode};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::text;

/// In modules. A scanner needs this much white around the code.
const QUIET_ZONE: usize = 4;
const PIXELS_PER_MODULE: usize = 8;

pub(super) fn png(link: &str) -> Result<Vec<u8>, Failure> {
    let failed = |cause: String| Failure::permanent(text!(slack_no_qr_code, cause));
    let code = QrCode::new(link).map_err(|error| failed(error.to_string()))?;
    let (width, colors) = (code.width(), code.to_colors());
    let side = (width + 2 * QUIET_ZONE) * PIXELS_PER_MODULE;
    let module = |pixel: usize| {
        (pixel / PIXELS_PER_MODULE).checked_sub(QUIET_ZONE).filter(|module| *module < width)
    };
    let shade = |pixel: usize| match module(pixel / side).zip(module(pixel % side)) {
        Some((row, column)) if colors[row * width + column] == Color::Dark => 0,
        _ => u8::MAX,
    };
    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, side as u32, side as u32);
    encoder.set_color(png::ColorType::Grayscale);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&Vec::from_iter((0..side * side).map(shade)))?;
        writer.finish()
    });
    written.map_err(|error| failed(error.to_string()))?;
    Ok(image)
}
