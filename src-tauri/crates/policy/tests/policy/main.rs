mod cases;
mod starter;
mod support;
