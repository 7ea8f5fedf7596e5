/* The files of assets/, embedded by the build. Each ends in a zero byte. */
#pragma once

extern const unsigned char asset_page_html[], asset_page_css[];
extern const unsigned char asset_model_js[], asset_painter_js[], asset_panels_js[], asset_page_js[];
extern const unsigned char asset_picture_css[], asset_picture_js[];
