/* The files of assets/, embedded by the build, which joins the scripts. Each ends in a zero byte. */
#pragma once

extern const unsigned char asset_page_html[], asset_page_css[], asset_page_js[];
extern const unsigned char asset_picture_css[], asset_picture_js[];
