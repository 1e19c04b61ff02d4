//! Recorded runs as CSV, HTML and glTF, and SVG plots.
