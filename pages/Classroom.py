from composcope.ui import page
from composcope.ui.views.classroom import classroom

page.start("Classroom", "Can meanings be added up?")
classroom.draw(classroom.choose_lesson())
