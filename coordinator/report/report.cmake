# The scripts become one, in this order.
set(scripts dom.js model.js plots.js scatter.js ranks.js summary.js list.js record.js main.js)
list(TRANSFORM scripts PREPEND report/web/)
reprise_embed(commands report_scripts ${scripts})
reprise_embed(commands report_style report/web/report.css)
target_sources(commands PRIVATE report/boards.c report/content.c report/html.c report/spread.c)
